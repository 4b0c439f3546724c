"""An expression as a person would read it."""

import re
from collections.abc import Mapping

_SIGNS = {
    ">=": "is at least",
    "<=": "is at most",
    "==": "is",
    "!=": "is not",
    ">": "is over",
    "<": "is under",
    "*": "×",
}


def read_out(expression: str, labels: Mapping[str, str]) -> str:
    """`labels` are by key and by `table.column`."""
    words = {name.rpartition(".")[2]: label for name, label in labels.items()} | dict(labels) | _SIGNS
    text = re.sub(r"\bsum\(([\w.]+)\)", r"∑\1", expression).replace("sum(", "∑(")  # keeps its brackets
    text = re.sub(r'"[^"]*"|[\w.]+|[<>=!]=|[<>*]', lambda word: words.get(word[0], word[0]), text)
    return re.sub(r'setting\("([^"]*)"\)', r"the rules' \1", text).replace("∑", "the sum of ")
