"""RTF, read as DOCX is."""

from storage.documents.pages import Document, Page, collect
from storage.documents.parsers import text_marks
from storage.documents.parsers.rtf_groups import Group, groups_of
from storage.documents.parsers.rtf_reader import UNSEEN, Reader


def parse(data: bytes) -> Document:
    return collect(pages(data, []), [])


def pages(data: bytes, before: list[str]) -> list[Page]:
    root = groups_of(data)
    reader = Reader(root)
    lines = [*before, *reader.lines(root), *(line for margin in reader.margins for line in margin)]
    notes = (text_marks.TRACKED,) if reader.tracked else ()
    return [page._replace(notes=notes) for page in reader.pictures.pages("", lines)]


def wrapped_html(data: bytes) -> str:
    """The HTML that Outlook has wrapped in this RTF, if it has."""
    if b"\\fromhtml" not in data[:200]:
        return ""
    root = groups_of(data)
    return " ".join(Reader(root).lines(_unwrapped(root, only_rtf=False)))


def _unwrapped(group: Group, only_rtf: bool) -> Group:
    """Keeps the tags and the text, and drops what \\htmlrtf marks as being only for RTF's readers."""
    kept = Group()
    for item in group.items:
        if isinstance(item, Group):
            if item.name == "htmltag" or not (
                item.optional or UNSEEN.fullmatch(item.name) or item.name == "pntext"
            ):
                kept.items.append(_unwrapped(item, only_rtf and item.name != "htmltag"))
        elif isinstance(item, tuple) and item[0] == "htmlrtf":
            only_rtf = item[1] != 0
        elif not only_rtf or (isinstance(item, tuple) and item[0] == "f"):
            kept.items.append(item)
    return kept


def member(data: bytes, key: str) -> tuple[str, bytes]:
    return "photo", bytes.fromhex(list(groups_of(data).groups("pict"))[int(key)].raw().decode())
