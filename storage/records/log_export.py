"""The log as JSON Lines. A line is an entry, byte for byte, with its hash added as the last member."""

import re
from collections.abc import Iterator
from pathlib import Path

from storage import audit, whole_files
from storage.database import Transaction
from tree.errors import Refused

MAX_LINE = 64 * 2**20
_OPENING = re.compile(r'\{"seq":([0-9]{1,18}),"org":"([^"]*)"')
_HASH = ',"hash":"'
_ENDING = len(_HASH) + 64 + len('"}')


def write(tx: Transaction, org: str, path: Path) -> audit.Head:
    """Exports the log without verifying it, so that a broken log can be handed to whoever will examine it."""
    with (
        whole_files.drafting(path) as draft,  # half an export would verify
        draft.open("w", encoding="ascii", errors="backslashreplace", newline="\n") as file,
    ):
        file.writelines(f'{link.entry[:-1]}{_HASH}{link.hash}"}}\n' for link in audit.links(tx, org))
    return audit.head(tx, org)


def org_of(path: Path) -> str:
    if opening := _OPENING.match(next(_lines(path), "")):
        return opening[2]
    raise Refused(f"{path} does not start with a log entry.", "Give a file from `audit export`.")


def links(path: Path) -> Iterator[tuple[int, str, str]]:
    for number, line in enumerate(_lines(path), 1):
        opening, ending = _OPENING.match(line), line[-_ENDING:]
        if not (opening and ending.startswith(_HASH) and ending.endswith('"}')):
            raise audit.Broken(f"line {number} of {path} is not an entry as it was exported")
        yield int(opening[1]), line[:-_ENDING] + "}", ending[len(_HASH) : -2]


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while line := file.readline(MAX_LINE):
            yield line.rstrip("\n")
