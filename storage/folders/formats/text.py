"""Plain text, with its line numbers."""

import io
import unicodedata

from charset_normalizer import from_bytes

from storage.folders.documents import Document, collect, paginate
from tree.errors import Refused

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what Excel and Notepad save


def decode(data: bytes) -> str:
    # Lab data is full of symbols, which the default threshold takes for a wrong encoding.
    fits = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    # Almost any bytes fit cp1252, and hardly any fit UTF-8 by chance, so looks do not decide.
    best = min(fits, key=lambda fit: "utf_8" not in fit.could_be_from_charset, default=None)
    if best is None or "\0" in str(best):
        raise Refused(
            "it is not plain text: it holds binary or NUL bytes.", "If it should be, save it as UTF-8."
        )
    return unicodedata.normalize("NFC", str(best))


def parse(data: bytes) -> Document:
    lines = enumerate(map(str.rstrip, io.StringIO(decode(data), newline=None)), 1)
    return collect(paginate("", (f"{number}: {line}" for number, line in lines if line)), [])
