"""Plain text, with its line numbers."""

import codecs
import io
import unicodedata
from contextlib import suppress

from charset_normalizer import from_bytes

from storage.documents.pages import Document, collect, paginate
from tree.errors import Refused

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what Excel and Notepad save
_ASSUMED = (
    "The text is not Unicode, so its encoding was assumed to be Windows-1252 (Western). If it is another, such as "
    "Windows-1250 or DOS, accented letters and signs such as ° and µ are wrong here, and Cyrillic or Chinese is "
    "garbled. If it looks so, tell the asker. Saving it as UTF-8 settles that."
)
_UNDECODED = "Some characters do not fit the encoding that the text declares, and are given as \ufffd."


def decode(data: bytes) -> str:
    return decode_with_notes(data)[0]


def decode_with_notes(data: bytes, declared: str = "") -> tuple[str, list[str]]:
    """Decodes text, with a note if the encoding was assumed. A mail or a page may give `declared`."""
    with suppress(LookupError):
        # ASCII is what a careless program declares, and Latin-1 is everywhere shown as Windows-1252.
        if (name := codecs.lookup(declared).name) != "ascii":
            text = data.decode("cp1252" if name == "iso8859-1" else name, "replace").removeprefix("\ufeff")
            return unicodedata.normalize("NFC", text), [_UNDECODED] if "\ufffd" in text else []
    # Lab data is full of symbols, which the default threshold takes for a wrong encoding.
    fits = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    # Almost any bytes fit cp1252, and hardly any fit UTF-8 by chance, so looks do not decide.
    best = min(fits, key=lambda fit: "utf_8" not in fit.could_be_from_charset, default=None)
    if "\0" in (data[:1_000].decode("latin-1") if best is None else str(best)):
        raise Refused(
            "it is not plain text: it holds binary or NUL bytes.", "If it should be, save it as UTF-8."
        )
    if best is None:
        raise Refused(
            "its encoding is neither Unicode nor Windows-1252. It may be Shift-JIS, GBK or the like.",
            "Save it as UTF-8. Excel calls that CSV UTF-8.",
        )
    sure = {"utf_8", "utf_16"} & set(best.could_be_from_charset)
    return unicodedata.normalize("NFC", str(best)), [] if sure else [_ASSUMED]


def parse(data: bytes) -> Document:
    text, notes = decode_with_notes(data)
    lines = enumerate(map(str.rstrip, io.StringIO(text, newline=None)), 1)
    return collect(paginate("", (f"{number}: {line}" for number, line in lines if line)), notes)
