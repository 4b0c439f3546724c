"""Office's equations, on one line: `M=(wL^2)/8`."""

import re

from storage.documents.parsers.archive import Element, attribute, child, children, is_on, tag, value
from storage.documents.parsers.text_marks import marked, unknown

_SHAPES = {
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "sPre": " _{sub}^{sup} {e}",
    "limLow": "{e}_{lim}",
    "limUpp": "{e}^{lim}",
    "func": " {fName} {e}",
    "bar": " bar({e})",
}
_TRANSPARENT = (
    "oMath",
    "oMathPara",
    "e",
    "box",
    "borderBox",
    "groupChr",
    "ins",
    "moveTo",
    "sdt",
    "sdtContent",
)
_UNSEEN = re.compile(r".*Pr|del|moveFrom|bookmark.*|comment.*|proofErr|lastRenderedPageBreak|softHyphen")
_ONE_TERM = re.compile(r"[\d.]+|[^\W\d]+|.?|\([^()]*\)")


def equation(element: Element) -> str:
    """Writes an equation, with spaces around it so that 3 and ½ do not read as 31/2."""
    return f" {' '.join(_inside(element).split())} "


def _inside(element: Element | None) -> str:
    parts = [] if element is None else [(tag(one), _part(one)) for one in element]
    parts = [(name, text) for name, text in parts if text]
    line = ""
    for at, (name, text) in enumerate(parts):
        after = parts[at + 1][1][0] if at + 1 < len(parts) else ""
        if name == "f" and (line[-1:].isalnum() or line.endswith(")") or after.isalnum() or after == "("):
            text = f" ({text})"
        line += text + (" " if name in _SHAPES and after.isalnum() else "")
    return line


def _term(element: Element | None) -> str:
    text = _inside(element).strip()
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _part(element: Element) -> str:
    name = tag(element)
    settings = child(element, f"{name}Pr")
    if name == "t":
        return str(element.text or "")
    if name == "r":
        struck = any(is_on(child(one, "strike")) for one in children(element, "rPr"))
        return marked("struck out", _inside(element)) if struck else _inside(element)
    if name in _SHAPES:
        return re.sub(r"\{(\w+)\}", lambda slot: _term(child(element, slot[1])), _SHAPES[name])
    if name == "f":
        bar = " over " if value(settings, "type") == "noBar" else "/"
        return _term(child(element, "num")) + bar + _term(child(element, "den"))
    if name == "rad":
        degree, inner = _inside(child(element, "deg")), _inside(child(element, "e"))
        return f" root({degree}, {inner})" if degree else f"√({inner})"
    if name == "d":
        inner = value(settings, "sepChr", default="|").join(map(_inside, children(element, "e")))
        return value(settings, "begChr", default="(") + inner + value(settings, "endChr", default=")")
    if name == "nary":
        low, high = _term(child(element, "sub")), _term(child(element, "sup"))
        limits = (low and f"_{low}") + (high and f"^{high}")
        return f"{value(settings, 'chr', default='∫')}{limits} {_term(child(element, 'e'))}"
    if name == "acc":
        return _term(child(element, "e")) + attribute(child(settings, "chr"), "val", "\u0302")
    if name == "m":
        rows = (", ".join(map(_inside, children(row, "e"))) for row in children(element, "mr"))
        return f"[{'; '.join(rows)}]"
    if name == "eqArr":
        return "; ".join(map(_inside, children(element, "e")))
    if name == "noBreakHyphen":
        return "-"
    if name in ("br", "tab"):
        return " "
    if name in _TRANSPARENT:
        return _inside(element) + ("; " if name == "oMath" and element.getnext() is not None else "")
    return "" if _UNSEEN.fullmatch(name) else unknown(name)
