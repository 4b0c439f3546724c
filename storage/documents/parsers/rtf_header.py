"""Reads the tables of fonts and colours at the start of an RTF file."""

from storage.documents.parsers import symbols
from storage.documents.parsers.rtf_groups import Group

_CODE_PAGES = {
    77: "mac-roman",
    128: "cp932",
    129: "cp949",
    134: "cp936",
    136: "cp950",
    161: "cp1253",
    162: "cp1254",
}
_CODE_PAGES |= {0: "cp1252", 163: "cp1258", 177: "cp1255", 178: "cp1256", 186: "cp1257", 204: "cp1251"}
_CODE_PAGES |= {222: "cp874", 238: "cp1250"}


def colour_table(table: Group) -> list[str]:
    """Reads the colour table. Each entry ends in a semicolon, and an empty one is automatic."""
    found, channels = list[str](), dict[str, int]()
    for item in table.items:
        if isinstance(item, tuple):
            channels[item[0]] = (item[1] or 0) % 256
        elif isinstance(item, bytes):
            for _ in range(item.count(b";")):
                colour = bytes(channels.get(name, 0) for name in ("red", "green", "blue"))
                found.append(colour.hex().upper() if channels else "")
                channels = {}
    return found


def font_table(table: Group) -> dict[int | None, tuple[str, str]]:
    """Reads the font table: by number, the font as `symbol_font` names it, and its code page."""
    fonts, number, name, code_page = {}, None, b"", ""
    for entry in table.items:
        for item in entry.items if isinstance(entry, Group) and "f" in entry.words() else [entry]:
            if isinstance(item, bytes):
                name += item
            elif isinstance(item, tuple) and item[0] == "f":
                number, name, code_page = item[1], b"", ""
            elif isinstance(item, tuple) and item[0] == "fcharset":
                code_page = _CODE_PAGES.get(item[1] or 0, "")
            fonts[number] = symbols.symbol_font(name.partition(b";")[0].decode("latin-1")), code_page
    return fonts
