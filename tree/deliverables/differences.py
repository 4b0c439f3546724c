"""Says what changed between two revisions' values."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from textwrap import shorten
from typing import Any

from tree.deliverables.spec import Field

GAP = "…"
QUOTED_CHARACTERS = 400
STRETCHES_SHOWN = 5
ROW_NAME_CHARACTERS = 60
COMPARED_WORDS = 3_000  # a longer text is quoted from its first difference on
Values = Mapping[str, Any]


def differences(fields: Sequence[Field], old: Values, new: Values, where: str = "") -> list[str]:
    found: list[str] = []
    for one in (*fields, Field("verdict", "Verdict")):
        before, after = old.get(one.key, ""), new.get(one.key, "")
        if before == after:
            continue
        if isinstance(before, list) or isinstance(after, list):
            found += _in_table(one, _rows(before), _rows(after))
        elif one.type == "photo":
            what = "another picture" if before and after else "picture added" if after else "picture removed"
            found.append(f"{one.label}{where}{_row_name(fields, new) if where else ''}: {what}")
        elif one.type == "section":
            found.append(f"{one.label}{where}: {_rewording(before, after) if before else 'added'}")
        else:
            found.append(f"{one.label}{where}: {before or 'blank'} → {after or 'blank'}")
    return found


def with_photos_named(fields: Sequence[Field], values: Values, names: Mapping[str, str]) -> dict[str, Any]:
    """The values, with each photo's path replaced by what `names` has for it."""
    found = dict(values)
    for one in (one for one in fields if one.key in values):
        if isinstance(value := values[one.key], list):
            found[one.key] = [with_photos_named(one.columns, row, names) for row in value]
        elif one.type == "photo":
            found[one.key] = names.get(value, value)
    return found


def by_picture(
    fields: Sequence[Field], values: Values, own: Mapping[str, str], latest: Mapping[str, str]
) -> dict[str, Any]:
    """The values with one name for each picture, so that photos compare by what they show.

    `own` has the digest of each of their photos by its path, and `latest` those of the later revision.
    """
    paths = {digest: path for path, digest in latest.items()}
    names = {
        path: paths.get(digest, f"the earlier {path}" if path in latest else path)
        for path, digest in own.items()
    }
    return with_photos_named(fields, values, names)


def _row_name(columns: Sequence[Field], row: Values) -> str:
    words = (row.get(one.key, "") for one in columns if one.supplied and one.type != "photo")
    return next((f" ({shorten(text, ROW_NAME_CHARACTERS, placeholder=GAP)})" for text in words if text), "")


def quoted(text: str) -> str:
    """The text or, if it is long, its start and how much is left out."""
    if len(text) <= QUOTED_CHARACTERS:
        return text
    return f"{text[:QUOTED_CHARACTERS]}{GAP} ({len(text) - QUOTED_CHARACTERS:,} more characters)"


def stretches(before: str, after: str, around: int = 0) -> list[tuple[str, str]]:
    """Each stretch of words that differs, as it was and as it is, with some words `around` it."""
    old, new = before.split(), after.split()
    pairs = zip(old, new, strict=False)
    start = max(next((at for at, (a, b) in enumerate(pairs) if a != b), min(len(old), len(new))) - around, 0)
    old, new = old[start:], new[start:]
    if max(len(old), len(new)) > COMPARED_WORDS:
        return [(" ".join(old), " ".join(new))]
    groups = SequenceMatcher(None, old, new).get_grouped_opcodes(max(around, 2))
    changed = ([one for one in group if around or one[0] != "equal"] for group in groups)
    return [(" ".join(old[ops[0][1] : ops[-1][2]]), " ".join(new[ops[0][3] : ops[-1][4]])) for ops in changed]


def _rewording(before: str, after: str) -> str:
    found = stretches(before, after) or [("", "")]
    said = [" → ".join(f"“{quoted(words)}”" if words else "nothing" for words in pair) for pair in found]
    if more := said[STRETCHES_SHOWN:]:
        said[STRETCHES_SHOWN:] = [f"and {len(more):,} more"]
    return f"{'rewritten' if after else 'removed'} ({'; '.join(said)})"


def _rows(value: object) -> list[Values]:
    return value if isinstance(value, list) else []


def _in_table(table: Field, old: list[Values], new: list[Values]) -> Iterator[str]:
    for before, after in _paired(table, old, new):
        if before is not None and after is not None:
            yield from differences(table.columns, old[before], new[after], f" in row {after + 1}")
        elif after is not None:
            yield f"{table.label}: row {after + 1} added ({', '.join(filter(None, _cells(table, new[after])))})"
        elif before is not None:
            yield f"{table.label}: row {before + 1} removed ({', '.join(filter(None, _cells(table, old[before])))})"


def _paired(table: Field, old: list[Values], new: list[Values]) -> Iterator[tuple[int | None, int | None]]:
    """Which old row became which new one. Rows are known by what was typed, so a deleted row moves no other."""
    before, after = ([_cells(table, row) for row in rows] for rows in (old, new))
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, after, False).get_opcodes():
        while start < end and new_start < new_end:
            # Where rows were also added or removed, those are the ones least like their counterparts.
            spare = (end - start) - (new_end - new_start)
            alike = _alike(before[start], after[new_start])
            if any(
                _alike(row, after[new_start]) > alike for row in before[start : start + max(spare, 0) + 1]
            ):
                yield start, None
                start += 1
            elif any(_alike(before[start], row) > alike for row in after[new_start:][: max(-spare, 0) + 1]):
                yield None, new_start
                new_start += 1
            else:
                yield start, new_start
                start, new_start = start + 1, new_start + 1
        yield from ((index, None) for index in range(start, end))
        yield from ((None, index) for index in range(new_start, new_end))


def _cells(table: Field, row: Values) -> tuple[str, ...]:
    return tuple(row.get(column.key, "") for column in table.columns if column.supplied)


def _alike(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    return sum(a == b for a, b in zip(one, other, strict=True))
