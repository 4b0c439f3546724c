"""Converts an accepted workbook to PDF with LibreOffice."""

import re
import subprocess
from os import defpath
from pathlib import Path

import pypdfium2

from storage.documents.writers.pdf import signs_in
from storage.documents.writers.sheet_cells import Book
from storage.documents.writers.sheet_results import is_everyday
from tree.errors import Refused

_FORMULAS = ("{*}f", "{*}formula", "{*}formula1", "{*}formula2", "{*}definedName")
_OUTSIDE = re.compile(r"externalLink|connections|queryTable|embeddings|vbaProject")
_LOCAL_FORMATS = {"14": "d mmm yy", "22": "d mmm yy h:mm"} | dict.fromkeys(
    ("5", "6", "7", "8", "42", "44"), ""
)
_TROUBLE = re.compile(r"###|#(?:NAME\?|REF!|VALUE!|DIV/0!)|Err:[0-9]{3}")


def convert(workbook: bytes, program: str, folder: str) -> bytes:
    """It runs in the worker. `folder` is empty, and its caller deletes it."""
    book = Book(workbook)
    _check_contained(book)
    texts = [
        book.text(cell)
        for sheet in book.sheets
        for place, cell in sheet.cells.items()
        if cell.get("t") in ("s", "inlineStr") and book.prints(sheet, *place)
    ]
    book.forget_results()
    _fix_local_formats(book)
    (path := Path(folder, "accepted.xlsx")).write_bytes(book.saved())
    command = [program, "--headless", "--convert-to", "pdf", "--outdir", folder, str(path)]
    subprocess.run(
        command, env={"HOME": folder, "TMPDIR": folder, "PATH": defpath}, capture_output=True, check=True
    )
    made = path.with_suffix(".pdf").read_bytes()
    shown = "".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(made))
    if missing := signs_in("".join(texts)) - signs_in(shown):
        raise Refused(f"it would have left out some of the text, such as “{''.join(missing)[:20]}”.")
    if trouble := set(_TROUBLE.findall(shown)) - set(_TROUBLE.findall(" ".join(texts))):
        raise Refused(f"a cell would have shown {min(trouble)}.")
    return made


def _fix_local_formats(book: Book) -> None:
    """Some formats follow the reader's computer. The server's would write 4 January as 1/4, and pounds as dollars."""
    looks = book.styles.find("{*}cellXfs")
    for cell in (cell for sheet in book.sheets for cell in sheet.cells.values()):
        if (id := looks[int(cell.get("s", 0))].get("numFmtId")) in _LOCAL_FORMATS:
            book.restyle(cell, _LOCAL_FORMATS[id] or book.code(cell))


def _check_contained(book: Book) -> None:
    """The converter runs on the server, so it gets nothing that could make it read a file or an address."""
    links = [link for name in book.parts if name.endswith(".rels") for link in book.part(name)]
    linked = any(
        one.get("TargetMode") == "External" and not one.get("Type").endswith("/hyperlink") for one in links
    )
    if linked or any(map(_OUTSIDE.search, book.parts)):
        raise Refused("the workbook takes something from another file.")
    roots = [book.part("xl/workbook.xml"), *(sheet.root for sheet in book.sheets)]
    formulas = " ".join(
        re.sub(r'"[^"]*"', "", one.text or "") for root in roots for one in root.iter(*_FORMULAS)
    )
    if not is_everyday(re.sub(r"\bTEXT\(", "(", formulas)) or re.search(r"[|\\]|:/", formulas):
        raise Refused("the workbook has a formula that only Excel should work out.")
