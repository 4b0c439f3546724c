"""The words in which documents give a verdict, so that none is typed or fixed where code computes one."""

import re
from collections.abc import Iterator

from tree.deliverables.spec import Field, Spec, checked_keys
from tree.deliverables.values import Fields

_PASSING = (
    r"pass(?:ed|es)?|compl(?:ies|iant)|conform(?:s|ing|e)?|satisfactory|acceptable|ok|bestanden"
    r"|(?:meets|within|in) spec(?:ification)?s?"
)
_FAILING = (
    r"fail(?:ed|s)?|does not (?:comply|conform)|(?:not |non-?|un)(?:compliant|conforming|satisfactory|acceptable)"
    r"|out of spec(?:ification)?"
)
WORDS = f"(?:{_FAILING}|{_PASSING})"
_RESULT_LABEL = re.compile(
    r"(?i)(?:(?:overall|final|test|batch|result|verdict|outcome|conclusion|status|pass|fail)[\W_]*)+"
)


def is_verdict(text: str) -> bool:
    return bool(re.fullmatch(rf"(?i)\W*{WORDS}\W*", text))


def is_passing(text: str) -> bool:
    return bool(re.fullmatch(rf"(?i)\W*(?:{_PASSING})\W*", text))


def contradictions(spec: Spec, values: Fields) -> Iterator[str]:
    """A question for each result that is typed as a pass, where the checks give none."""
    checked = checked_keys(spec)

    def typed(one: Field, value: object, verdict: object, where: str) -> Iterator[str]:
        is_result = one.supplied and one.key not in checked and _RESULT_LABEL.fullmatch(one.label)
        if is_result and verdict in ("fail", "incomplete") and is_passing(str(value)):
            yield f"{one.label}{where} is given as {value}, but the checks give {str(verdict).upper()}. Correct it."

    for one in spec.fields:
        value = values.get(one.key, "")
        if isinstance(value, str):
            yield from typed(one, value, values.get("verdict"), "")
            continue
        for number, row in enumerate(value, 1):
            for column in one.columns:
                yield from typed(column, row.get(column.key), row.get("verdict"), f" in row {number}")
