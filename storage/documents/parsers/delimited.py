"""CSV and TSV. Values stay as they were typed, so 1,234 and 01/02/2026 are never guessed at."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from clevercsv.detect import Detector

from storage import file_limits
from storage.documents.pages import Document, collect, paginate
from storage.documents.parsers.grid import row_line, tidy
from storage.documents.parsers.text import decode_with_notes

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SAMPLE_CHARS = 20_000
_ONE_NUMBER = re.compile(
    r"[<>]? ?[+-]?(?:(?:[0-9]+|[0-9]{1,3}(?:[., ][0-9]{3})+),[0-9]+"
    r"|[0-9]{1,3}(?:,[0-9]{2,3})*,[0-9]{3}\.[0-9]+)(?: ?%)?"
)
_NAMED = re.compile(r"(?i)sep=([,;\t|])(?:\r\n?|\n)")  # a first line that Excel obeys, and does not show
_WHOLE = "\0"  # a delimiter that no text holds


class Split(NamedTuple):
    rows: Any  # a `csv.reader`
    delimiter: str
    assumed: list[str]  # about the encoding
    doubts: list[str]  # about the delimiter


def parse(data: bytes) -> Document:
    rows, delimiter, assumed, notes = split(data)
    where = f"columns split at {_DELIMITERS[delimiter]}" if delimiter in _DELIMITERS else ""
    pages = list(paginate(where, filter(None, _lines(rows, notes if delimiter == "," else [])), headed=True))
    return collect(pages, [*assumed, *notes])


def split(data: bytes) -> Split:
    text, assumed = decode_with_notes(data)
    if named := _NAMED.match(text):
        text, delimiter, notes = text[named.end() :], named[1], list[str]()
    else:
        delimiter, notes = _delimiter(text[:_SAMPLE_CHARS])
    csv.field_size_limit(file_limits.MAX_TEXT_CHARS)
    # A StringIO would hold four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return Split(rows, delimiter, assumed, notes)


def _delimiter(sample: str) -> tuple[str, list[str]]:
    """Chooses the delimiter, with a note for the reader if it is in doubt."""
    dialect = Detector().detect(sample, delimiters=list(_DELIMITERS))
    delimiter = dialect.delimiter if dialect and dialect.delimiter in _DELIMITERS else _WHOLE
    lines = [line.strip() for line in sample.splitlines()[: -1 if len(sample) == _SAMPLE_CHARS else None]]
    with_commas = [line for line in lines if "," in line]
    others = [line for line in with_commas if not _ONE_NUMBER.fullmatch(line)]
    if delimiter != "," or others == with_commas or others not in ([], with_commas[:1]):
        return delimiter, []
    doubt = f"A line such as {with_commas[-1]} could be one number with a comma in it, or two columns."
    if others:  # its heading has a comma too
        return ",", [f"{doubt} It is split, as its heading is."]
    return _WHOLE, [f"{doubt} It is left whole."]


def _lines(rows: Iterable[list[str]], notes: list[str]) -> Iterator[str]:
    """Notes the first row that is wider than its heading, as one with unquoted decimal commas is."""
    width = 0
    for number, row in enumerate(rows, 1):
        cells = [tidy(cell) for cell in row]
        if not any(cell[:1].isdigit() for cell in cells):
            width = max(width, len(cells))
        elif width > 1 and any(cells[width:]) and not notes:
            notes.append(
                f"Row {number} has more cells than its heading, so a comma may have split a value "
                "and shifted the rest. Save the file with semicolons, or as XLSX."
            )
        yield row_line(number, cells, {})
