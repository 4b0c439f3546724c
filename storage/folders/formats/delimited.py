"""CSV and TSV. Values stay as they were typed, so 1,234 and 01/02/2026 are never guessed at."""

import csv
import io
from collections.abc import Iterator

from clevercsv.detect import Detector

from storage.folders import limits
from storage.folders.documents import Document, collect, paginate
from storage.folders.formats.grid import row_line, tidy
from storage.folders.formats.text import decode

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SAMPLE_CHARS = 20_000


def parse(data: bytes) -> Document:
    text = decode(data)
    dialect = Detector().detect(text[:_SAMPLE_CHARS], delimiters=list(_DELIMITERS))
    delimiter = dialect.delimiter if dialect and dialect.delimiter in _DELIMITERS else "\0"
    where = f"columns split at {_DELIMITERS[delimiter]}" if delimiter in _DELIMITERS else ""
    return collect(paginate(where, filter(None, _rows(text, delimiter)), headed=True), [])


def _rows(text: str, delimiter: str) -> Iterator[str]:
    csv.field_size_limit(limits.MAX_TEXT_CHARS)
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for number, row in enumerate(rows, 1):
        yield row_line(number, map(tidy, row), {})
