"""Whether people's words plainly give a checked text, choice or yes/no. Code does not work out what they mean."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise, takewhile

from tree.deliverables.cells import YES_NO
from tree.keys import fold

_CLAUSE_END = re.compile(r"(?:[,;.!](?!\w)|,| and )(?! ?(?:but|though|although|except|apart|only|mostly)\b)")
_FILLERS = {"the", "is", "was", "are", "were", "all", "both", "also", "still", "and", "thanks", "please"}
_HEDGES = {"not", "no", "never", "t", "if", "whether", "unless", "maybe", "think", "hope", "doubt", "sure"}


def words_in(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+|\?", fold(text)) if word not in _FILLERS]


def plainly_said(
    value: str, choices: Sequence[str], label: Collection[str], others: Collection[str], lines: Sequence[str]
) -> bool:
    """Whether the last words about a field are its value and no more. `others` are the other fields' words."""
    own = words_in(value)
    clauses = [words_in(clause) for line in lines for clause in _CLAUSE_END.split(line)]
    verdicts = []
    for words in clauses:
        named = [at for at, word in enumerate(words) if _names(word, label) and not _is(own, [word])]
        rest = [word for word in words if word not in others or word in own]
        if not named:
            if fold(value) not in YES_NO and " ".join(own) in " ".join(words):
                verdicts.append(_is(own, [word for word in rest if word in own or not word[0].isdigit()]))
            elif verdicts and any(_is(words_in(choice), words) for choice in choices):
                verdicts.append(_is(own, words))
            continue
        before = words[max(named[0] - 3, 0) : named[0]]
        after = takewhile(lambda word: word in own or word in label or word not in others, words[named[0] :])
        about = [word for word in after if not _names(word, label) or _is(own, [word]) or word in own]
        if about:
            verdicts.append(_is(own, about) and _HEDGES.isdisjoint(before))
        elif _is(own, before[-len(own) :]):  # "no leaks"
            verdicts.append(_HEDGES.isdisjoint(before[: -len(own)]))
        elif not _HEDGES.isdisjoint(before):
            verdicts.append(False)
        elif YES_NO.get(fold(value)) and set(label) <= set(words):  # "lid sealed", for Lid sealed
            verdicts.append(True)
    return verdicts[-1] if verdicts else fold(value) in YES_NO and _in_a_column(own, label, clauses)


def plainly_in_row(value: str, choices: Sequence[str], known: Collection[str], about_row: str) -> bool:
    """Whether the words after a row's name, if they bear on a choice, are this one and no more."""
    own = words_in(value)
    rest = [word for word in words_in(about_row) if word in own or not (word in known or word[0].isdigit())]
    bears = any(re.search(rf"{re.escape(fold(one))}(?:ed|s)?\b", " ".join(rest)) for one in (value, *choices))
    return not bears or _is(own, rest)


def without_readings(
    about_row: str, label: Collection[str], choices: Sequence[str], numeric: Collection[str]
) -> str:
    """Leaves out the clauses that only give a `numeric` column's reading, if this column is named elsewhere."""

    def names(clause: str, words: Collection[str]) -> bool:
        return any(_names(word, words) for word in words_in(clause))

    if not names(about_row, label):
        return about_row
    own = {*label, *YES_NO, *(word for choice in choices for word in words_in(choice))}
    return ", ".join(
        clause
        for clause in _CLAUSE_END.split(about_row)
        if names(clause, own) or not (names(clause, numeric) and re.search("[0-9]", clause))
    )


def other_choice(value: str, choices: Sequence[str], label: Collection[str], about_row: str) -> bool:
    """Whether a row last gives the column's name with another of its choices, as "blister yes" does for no."""
    pairs = (pair for clause in _CLAUSE_END.split(about_row) for pair in pairwise(words_in(clause)))
    given = [
        one for name, word in pairs if _names(name, label) for one in choices if _is(words_in(one), [word])
    ]
    return bool(given) and given[-1] != value


def about_rows(names: Collection[str], lines: Sequence[str]) -> dict[str, str]:
    """By folded name, what last follows it, up to the next row's name or the end of the sentence."""
    either = "|".join(re.escape(fold(name)) for name in sorted(filter(None, names), key=len, reverse=True))
    found: dict[str, str] = {}
    for line in lines if either else ():
        _, *parts = re.split(rf"(?<!\w)({either})(?!\w)", fold(line))
        found |= {name: text.partition(". ")[0] for name, text in zip(parts[::2], parts[1::2], strict=True)}
    return found


def _in_a_column(own: list[str], label: Collection[str], clauses: Sequence[list[str]]) -> bool:
    words = {word for clause in clauses for word in clause}
    return set(label) <= words and any(_is(own, [word]) for word in words)


def _names(word: str, label: Collection[str]) -> bool:
    return any(word in (one, f"{one}s", f"{one}ed", one.removesuffix("s")) for one in label)


def _is(value: list[str], words: list[str]) -> bool:
    wanted, said = " ".join(value), " ".join(words)
    if wanted in YES_NO and said in YES_NO:
        return YES_NO[wanted] == YES_NO[said]
    return said in (wanted, f"{wanted}ed", f"{wanted}s")
