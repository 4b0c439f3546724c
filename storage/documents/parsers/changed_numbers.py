"""Shows a number whole, before and after, where a tracked change alters only some of its digits."""

import re
from itertools import groupby

from storage.documents.parsers.text_looks import (
    Look,
    Run,
)

_NUMBER = re.compile(r"(?:(?<!\w)[+−–-])?[$€£¥]?(?:(?<!\w)\.)?\d+(?:[.,'’\xa0\u202f]\d+)*%?")


def with_whole_numbers(runs: list[Run]) -> list[Run]:
    """Widens a tracked change of some digits to the whole number, as it was and as it will be."""
    if not any(look.change for _, look in runs):
        return runs
    letters = [(letter, look) for text, look in runs for letter in text]
    touched = _in_changed_numbers(letters, "inserted") | _in_changed_numbers(letters, "deleted")
    if not touched:
        return runs
    widened: list[Run] = []
    for _, group in groupby(range(len(letters)), lambda at: at in touched or bool(letters[at][1].change)):
        places = list(group)
        stretch = [letters[at] for at in places]
        if touched.isdisjoint(places):
            widened += stretch
        else:
            withdrawn = [run for run in stretch if ", then deleted" in run[1].change]
            widened += [*_version(stretch, "deleted"), *withdrawn, *_version(stretch, "inserted")]
    return [
        ("".join(text for text, _ in alike), look) for look, alike in groupby(widened, lambda run: run[1])
    ]


def _is_in_version(look: Look, kind: str) -> bool:
    """Tells whether text is in the old wording ("deleted") or in the new ("inserted")."""
    return not look.change or (look.change.startswith(kind) and ", then deleted" not in look.change)


def _in_changed_numbers(letters: list[Run], kind: str) -> set[int]:
    """The places of the unchanged characters in those numbers of one version that a change cuts into."""
    found: set[int] = set()
    kept = (at for at, (_, look) in enumerate(letters) if _is_in_version(look, kind))
    for _, group in groupby(kept, lambda at: (letters[at][1].shift, letters[at][1].hidden)):
        places = list(group)
        for number in _NUMBER.finditer("".join(letters[at][0] for at in places)):
            span = range(places[number.start()], places[number.end() - 1] + 1)
            if any(letters[at][1].change for at in span):
                found.update(at for at in span if not letters[at][1].change)
    return found


def _version(stretch: list[Run], kind: str) -> list[Run]:
    kept = [run for run in stretch if _is_in_version(run[1], kind)]
    changes = [look.change for _, look in kept if look.change] or [look.change for _, look in stretch]
    names = dict.fromkeys(step.partition(" by ")[2] for one in changes for step in one.split(", then "))
    authors = " and ".join(filter(None, names))
    label = f"{kind} by {authors}" if authors else kind
    return [(letter, look._replace(change=label)) for letter, look in kept]
