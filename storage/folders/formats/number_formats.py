"""Which cells of a workbook have a format that changes what their number means. Calamine does not say."""

import posixpath
import re
from collections.abc import Iterator
from decimal import Decimal
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

Formats = dict[int, dict[int, str]]  # by row and column, from 0

PERCENT = "0%"
_BUILT_IN = {"9": PERCENT, "10": PERCENT}
_DECORATION = re.compile(r"\[[^\]$]*\]|\[\$-[^\]]*\]|[_*].")  # colours, conditions, locales and padding
_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]')
_ONLY_ROUNDS = re.compile(r"General|@|[#,?]*0?(?:\.[0#?]*)?(?:E[+-]0+)?(?<!,)", re.IGNORECASE)
_ADDRESS = re.compile(rb'\br="([A-Z]+)([0-9]+)"')


def formatted(value: float, code: str) -> str:
    """Every stored digit is kept, whatever the format rounds it to."""
    plain = f"{value:.15g}"
    return f"{Decimal(plain).scaleb(2):f}%" if code == PERCENT else f"{plain} (formatted as {code})"


def in_xlsx(archive: ZipFile) -> dict[str, Formats]:
    """By the sheet's name."""
    styles = fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN | {
        one.get("numFmtId", ""): _meaning(one.get("formatCode", ""))
        for one in styles.iterfind("{*}numFmts/*")
    }
    telling = {
        str(index).encode(): code
        for index, style in enumerate(styles.iterfind("{*}cellXfs/*"))
        if (code := codes.get(style.get("numFmtId", "")))
    }
    return {name: _cells(archive.read(part), telling) for name, part in _sheets(archive)} if telling else {}


def _meaning(code: str) -> str:
    """Nothing for a date, which calamine reads, or for a format that only rounds."""
    first = _DECORATION.sub("", code.partition(";")[0]).strip()
    bare = _LITERAL.sub("", first)
    if "%" in bare:  # in quotes, the sign is only a label
        return PERCENT
    return "" if _ONLY_ROUNDS.fullmatch(first) or re.search("(?i)[dmyhs]", bare) else first[:40]


def _sheets(archive: ZipFile) -> Iterator[tuple[str, str]]:
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
    for sheet in fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*"):
        link = next((value for name, value in sheet.items() if name.endswith("}id")), None)
        if (part := posixpath.normpath(parts.get(link, "/"))[1:]) in archive.namelist():
            yield sheet.get("name", ""), part


def _cells(sheet: bytes, telling: dict[bytes, str]) -> Formats:
    found: Formats = {}
    for cell in re.finditer(rb'<(?:\w+:)?c [^>]*?\bs="(%b)"[^>]*>' % b"|".join(telling), sheet):
        if address := _ADDRESS.search(cell[0]):
            column = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(address[1])))
            found.setdefault(int(address[2]) - 1, {})[column - 1] = telling[cell[1]]
    return found
