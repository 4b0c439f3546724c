"""Splits a document's lines into pages, each with the pictures that it names."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby

from storage import file_limits
from storage.documents.pages import Page, Sight, paginate
from storage.documents.parsers.text_marks import not_read

_COLOURED = re.compile(r"\[((?:dark )?red|orange|yellow|green|teal|blue|purple|pink|grey): ([^\[\]]*)\]")
_SCAFFOLD = re.compile(
    r"(?:[\d.]+:? )?(?:[A-Z]{1,3}(?:\d*[:–-][A-Z]{1,3}\d*)?=|[\s|¶•#])*"
)  # of a table, a list or a heading
_PATH = re.compile(r"(?i)^(?:[a-z]:\\|\\\\|/|\w+://).*[\\/](?=[^\\/]+\.\w{3,4}$)")
_PICTURE = re.compile(r"\[(picture \d+)")
_FLOATING = re.compile(r"\[(?:[Tt]ext box[,:]|not read: (?:a drawn line|a shape or|a floating picture))")
DIAGRAM = (
    "[These boxes and shapes may form a diagram. Its layout, lines and arrows are not shown, nor any place or "
    "colour that is not stated. Do not infer order, links or grouping from this text.]"
)
_VIEWABLE = re.compile(r"(?i)\.(png|jpe?g|gif|bmp|tiff?|webp|heic)$")


def _colours_said_once(text: str) -> Iterator[str]:
    """Gives one mark to a passage that is all in one colour, so that marks on words stand out."""
    for colour, group in groupby(text.split("\n"), _only_colour):
        alike = list(group)
        if colour and len(alike) >= 3:
            yield f"[From here the text is {colour}]"
            yield from (_COLOURED.sub(r"\2", line) for line in alike)
            yield f"[End of the {colour} text]"
        else:
            yield from alike


def _only_colour(line: str) -> str:
    names = {name for name, _ in _COLOURED.findall(line)}
    return names.pop() if len(names) == 1 and _SCAFFOLD.fullmatch(_COLOURED.sub("", line)) else ""


class Pictures:
    """Numbers a document's pictures, and gives each page those that its text names."""

    def __init__(self) -> None:
        self._labels: dict[str, str] = {}  # by key
        self._keys: dict[str, str] = {}

    def mark(self, key: str, description: str = "", viewable: bool = False) -> str:
        """Writes a picture's mark. `member` takes `key`, whose extension or `viewable` says it can be shown."""
        description = _PATH.sub("", " ".join(description.split()))  # Office fills in where the file was
        about = f": {description}" if description else ""
        if not (viewable or _VIEWABLE.search(key)):
            return not_read(f"a picture that is linked or is a drawing{about}")
        label = self._labels.setdefault(key, f"picture {len(self._labels) + 1}")
        self._keys[label] = key
        return f"[{label}{about}]"

    def pages(self, where: str, lines: Iterable[str], headed: bool = False) -> Iterator[Page]:
        """Splits lines into pages, each with no more pictures than one reading can show.

        Where several shapes float, each page that has one says what text cannot carry of them.
        """
        lines = [unicodedata.normalize("NFC", line) for line in lines]
        several = sum(len(_FLOATING.findall(line)) for line in lines if "[" in line) > 1
        for page in paginate(where, lines, headed):
            kept: list[str] = []
            labels: dict[str, None] = {}
            for line in page.text.split("\n") if "[picture " in page.text else [page.text]:
                named = dict.fromkeys(label for label in _PICTURE.findall(line) if label in self._keys)
                if kept and len(labels | named) > file_limits.SCAN_PAGES:
                    yield self._page(page, kept, labels, several)
                    kept, labels = [], {}
                kept.append(line)
                labels |= named
            yield self._page(page, kept, labels, several)

    def _page(self, page: Page, lines: list[str], labels: Iterable[str], several: bool) -> Page:
        sights = tuple(Sight(label, (self._keys[label],)) for label in labels)
        text = "\n".join(lines)
        if several and _FLOATING.search(text):
            text += f"\n{DIAGRAM}"
        return page._replace(text="\n".join(_colours_said_once(text)) if "[" in text else text, sights=sights)
