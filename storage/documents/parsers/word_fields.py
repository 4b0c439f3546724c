"""Word's fields, in DOCX, DOC and RTF. A person sees a field's result and not its instruction."""

import re
from dataclasses import dataclass

from storage.documents.parsers import symbols
from storage.documents.parsers.text_marks import address, not_read

_SHOWN_WITHOUT_A_RESULT = (
    "EQ",
    "AUTONUM",
    "AUTONUMLGL",
    "AUTONUMOUT",
    "LISTNUM",
    "FORMCHECKBOX",
    "FORMDROPDOWN",
)
_SHOW_NOTHING_OR_A_RESULT = (
    "XE TC TA RD SET ASK PRIVATE ADVANCE ADDIN NEXT NEXTIF SKIPIF IF SEQ FORMTEXT FILLIN "
    "PAGE NUMPAGES TOC TOA INDEX BIBLIOGRAPHY"
)


@dataclass
class Field:
    instruction: str = ""
    has_result: bool = False
    words: str = ""  # the start of its result
    form_value: str | None = None  # a tick box or a drop-down's choice, which stands for the result


class Fields:
    """Tracks the open fields, which nest and can run over several paragraphs."""

    def __init__(self) -> None:
        self.open: list[Field] = []

    @property
    def hiding(self) -> bool:
        return any(not field.has_result or field.form_value is not None for field in self.open)

    def begin(self, form_value: str | None = None) -> None:
        self.open.append(Field(form_value=form_value))

    def instruct(self, text: str) -> None:
        if self.open and not self.open[-1].has_result:
            self.open[-1].instruction += text

    def show(self, text: str) -> None:
        if self.open and len(self.open[-1].words) < 2_000:
            self.open[-1].words += text

    def separate(self) -> None:
        if self.open:
            self.open[-1].has_result = True

    def end(self) -> str:
        """What the field shows that is not stored as its result."""
        field = self.open.pop() if self.open else Field()
        return "" if self.hiding else _shown(field)

    def unended(self) -> str:
        """Closes any field that never ends, which would otherwise swallow the rest of the text."""
        swallowed = " ".join(field.instruction.strip() for field in self.open if not field.has_result)
        return f" [in a field that has no end: {swallowed}]" if swallowed.strip() else ""


def _shown(field: Field) -> str:
    if field.form_value is not None:
        return field.form_value
    name, _, rest = " ".join(field.instruction.split()).partition(" ")
    name = name.upper()
    if name in ("EMBED", "CONTROL"):
        return not_read(f"an embedded object ({rest.partition(' ')[0]})")
    if name == "HYPERLINK":
        target = re.search(r'"([^"]*)"|(\S+)', re.sub(r'\\[lot] "[^"]*"|\\[hmn]\b', "", rest))
        return address(target[1] or target[2] or "", field.words) if target else ""
    if not name or name in _SHOW_NOTHING_OR_A_RESULT.split():
        return ""
    if field.has_result and name not in _SHOWN_WITHOUT_A_RESULT:
        return ""
    if name == "SYMBOL" and (code := re.match(r"0x[0-9a-fA-F]{1,4}|[1-9]\d{0,4}", rest)):
        font = re.search(r'\\f "([^"]*)"', rest)
        return symbols.shown(chr(int(code[0], 0)), symbols.symbol_font(font[1]) if font else "")
    if name in ("MACROBUTTON", "GOTOBUTTON"):
        return rest.partition(" ")[2]
    return not_read(f"the field {name} {rest[:200]}".strip())
