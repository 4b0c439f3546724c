"""How every reader writes what it finds: raised, struck and hidden text, pictures, and what it did not read."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from functools import cache
from itertools import groupby
from typing import NamedTuple

from storage import file_limits
from storage.documents.pages import Page, Sight, paginate
from storage.documents.parsers import colours, symbols

TRACKED = (
    "The document has tracked changes that nobody has accepted yet. Each is marked as inserted or deleted. With "
    "them accepted, the deleted text is gone; clause numbers are counted that way."
)
RAISED, LOWERED = 1, -1
SPECK = 2.5  # points: text, a row or a column that is no larger cannot be read
TAB = 36  # points: a tab stop, and a level of a list. It is written as two spaces
POINTS = {"pt": 1, "px": 0.75, "pc": 12, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4}
_DEEPEST = 40  # spaces
# Italics and bold are decoration, unless the file's own text speaks of them.
MEANT = ContextVar[tuple[str, ...]]("meant", default=())

_READS_THE_SAME_FLAT = re.compile(r"st|nd|rd|th|er|re|ème|[®©™°*†‡]+")
_ONE_TERM = re.compile(r"[+−–-]?[\w.]+|\(.*\)")
_RUNS_ON = re.compile(r"[^\W_]|[.,]\d")
_TYPISTS_SIGNS = {"+": "±", "<": "≤", ">": "≥"}
_NUMBER_NEXT = re.compile(r"\s*[$€£.−-]?\d")
_NUMBER = re.compile(r"(?:(?<!\w)[+−–-])?[$€£¥]?(?:(?<!\w)\.)?\d+(?:[.,'’\xa0\u202f]\d+)*%?")
_DECORATED = re.compile(
    r"([^\[\]]*)\[(?:underlined|boxed|blue|grey|highlighted [a-z ]*(?:blue|grey|black)): (.*)\]"
)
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


class Look(NamedTuple):
    """As much of a text's formatting as changes its meaning."""

    font: str = ""  # only a symbol font
    shift: int = 0
    struck: bool = False
    hidden: bool = False
    underlined: bool = False
    boxed: bool = False
    capitals: bool = False
    tiny: bool = False
    colour: str = ""
    highlight: str = ""
    shade: str = ""  # of the run or its paragraph
    behind: str = ""  # the colour of its cell, box or page
    no_link: bool = False  # though it may look like one
    change: str = ""  # a tracked one, as `change` names it
    italic: bool = False  # this and the next only where `is_meant`
    bold: bool = False

    @property
    def deleted(self) -> bool:
        return self.change.startswith("deleted") or ", then deleted" in self.change

    def for_mark(self) -> "Look":
        """The look of a reader's own mark among such text."""
        return Look(struck=self.struck, hidden=self.hidden, change=self.change)

    def over(self, colour: str) -> "Look":
        return self._replace(behind=colour) if colour else self


PLAIN = Look()
Run = tuple[str, Look]


def is_meant(emphasis: str) -> bool:
    return emphasis in MEANT.get()


@cache
def labels(look: Look) -> tuple[str, ...]:
    """The marks that such text gets in every format, innermost first."""
    ground = look.highlight or look.shade or look.behind or colours.WHITE
    unsure = ground == colours.UNKNOWN
    blends = bool(look.colour) and colours.alike(look.colour, colours.WHITE if unsure else ground)
    struck = ("struck out",) if look.struck else ()
    tracked = (look.change,) if look.change else ()
    if look.hidden or look.tiny or (blends and not unsure):
        return (*struck, "hidden", *tracked)
    colour = "white, perhaps hidden" if blends else colours.of_text(look.colour)
    band = colours.of_shading(ground) if ground != look.behind else ""
    link = look.underlined and colour == "blue" and not look.no_link
    found = (
        "italic" if look.italic else "",
        "bold" if look.bold else "",
        "underlined" if look.underlined and not link else "",
        "boxed" if look.boxed else "",
        "" if link else colour,
        "highlighted" if band.endswith("yellow") else band and f"highlighted {band}",
    )
    return (*filter(None, found), *struck, *tracked)


def written(runs: Iterable[Run]) -> str:
    """Flattened, 10⁶ would read as 106, a struck 10 before 5 % as 105 %, and an underlined < as less than."""
    groups: list[tuple[tuple[str, ...], list[Run]]] = []
    for text, look in _with_whole_numbers(list(runs)):
        if look.deleted and not text.strip() and not (groups and look.change in groups[-1][0]):
            continue
        if groups and (labels(look) == groups[-1][0] or not text.strip()):
            groups[-1][1].append((text, look))
        elif text:
            groups.append((labels(look), [(text, look)]))
    parts = [shifted(alike) for _, alike in groups]
    for at, (marks, _) in enumerate(groups):
        for label in marks:
            if label == "underlined":
                parts[at] = underlined(parts[at], "".join(parts[at + 1 : at + 2]))
            else:
                parts[at] = marked(label, parts[at])
    return "".join(parts)


def underlined(text: str, following: str) -> str:
    """Before a number, an underlined +, < or > is a typist's ±, ≤ or ≥."""
    sign = _TYPISTS_SIGNS.get(text.strip())
    if sign and _NUMBER_NEXT.match(following):
        return text.replace(text.strip(), sign)
    return marked("underlined", text)


def _with_whole_numbers(runs: list[Run]) -> list[Run]:
    """Widens a tracked change of some digits to the whole number, as it was and as it will be."""
    if not any(look.change for _, look in runs):
        return runs
    letters = [(letter, look) for text, look in runs for letter in text]
    touched = _in_changed_numbers(letters, "inserted") | _in_changed_numbers(letters, "deleted")
    if not touched:
        return runs
    widened: list[Run] = []
    for _, group in groupby(range(len(letters)), lambda at: at in touched or bool(letters[at][1].change)):
        places = list(group)
        stretch = [letters[at] for at in places]
        if touched.isdisjoint(places):
            widened += stretch
        else:
            withdrawn = [run for run in stretch if ", then deleted" in run[1].change]
            widened += [*_version(stretch, "deleted"), *withdrawn, *_version(stretch, "inserted")]
    return [
        ("".join(text for text, _ in alike), look) for look, alike in groupby(widened, lambda run: run[1])
    ]


def _is_in_version(look: Look, kind: str) -> bool:
    """The old wording has what is "deleted", and the new what is "inserted"."""
    return not look.change or (look.change.startswith(kind) and ", then deleted" not in look.change)


def _in_changed_numbers(letters: list[Run], kind: str) -> set[int]:
    """The places of the unchanged characters in those numbers of one version that a change cuts into."""
    found: set[int] = set()
    kept = (at for at, (_, look) in enumerate(letters) if _is_in_version(look, kind))
    for _, group in groupby(kept, lambda at: (letters[at][1].shift, letters[at][1].hidden)):
        places = list(group)
        for number in _NUMBER.finditer("".join(letters[at][0] for at in places)):
            span = range(places[number.start()], places[number.end() - 1] + 1)
            if any(letters[at][1].change for at in span):
                found.update(at for at in span if not letters[at][1].change)
    return found


def _version(stretch: list[Run], kind: str) -> list[Run]:
    kept = [run for run in stretch if _is_in_version(run[1], kind)]
    changes = [look.change for _, look in kept if look.change] or [look.change for _, look in stretch]
    names = dict.fromkeys(step.partition(" by ")[2] for one in changes for step in one.split(", then "))
    authors = " and ".join(filter(None, names))
    label = f"{kind} by {authors}" if authors else kind
    return [(letter, look._replace(change=label)) for letter, look in kept]


def marked(label: str, text: str) -> str:
    """Blank text gets no mark, and spaces stay outside it."""
    core = text.strip()
    return text.replace(core, f"[{label}: {core}]", 1) if core else text


def unmarked(text: str) -> str:
    return re.sub(r"\[[a-z ,]+: |\]", "", text)


def points(length: str, bare: float = 0) -> float:
    """Of a length such as 2cm, or 0 if it is none. `bare` is the worth of a number that has no unit."""
    found = re.fullmatch(r"(-?\d{0,9}\.?\d{1,20})([a-z]*)", length)
    return float(found[1]) * (POINTS | {"": bare, "em": 12, "rem": 12}).get(found[2], 0) if found else 0


def margin(points: float, typed: str = "") -> str:
    """The spaces that stand for an indent and for the tabs and spaces that start `typed`. Four spaces are a tab."""
    lead = typed[: len(typed) - len(typed.lstrip())].rpartition("\n")[2]
    steps = (max(points, 0) + TAB / 3.5) // (TAB / 2) + len(lead.expandtabs(4)) // 2
    return " " * int(min(steps, _DEEPEST))


def paragraph(text: str, label: str = "", level: int = 0, left: float = 0, first: float = 0) -> str:
    """With its label and its indent, which may be all that says what it belongs under.

    `level` is a heading's. `left` is in points, and the first line starts `first` further in. A list's item
    counts from where an ordinary list stands, and is at least as far in as its label says.
    """
    line = heading(level, item(label, text.strip()))
    if level or not line:
        return line
    if label.strip():
        line = max(margin(left - TAB, text), label[: -len(label.lstrip())], key=len) + line.lstrip()
    else:
        line = margin(left + first, text) + line
    top, *rest = line.split("\n")
    return "\n".join([top, *(one.strip() and margin(left, one) + one.lstrip() for one in rest)])


def joined(between: str, lines: Iterable[str]) -> str:
    """On one line, where spaces cannot show which of them are further in than the others."""
    kept = [(len(line) - len(line.lstrip()), line.strip()) for line in lines if line.strip()]
    ranks = {width: rank for rank, width in enumerate(sorted({width for width, _ in kept}))}
    return between.join(f"[indent {ranks[width]}] {text}" if ranks[width] else text for width, text in kept)


def aside(label: str, lines: Iterable[str]) -> str:
    """A text box, a note or a comment, in the line where it is anchored."""
    text = joined(" / ", lines)
    return f" [{label}: {text}] " if text else ""


def comment(author: str, lines: Iterable[str]) -> str:
    return aside(f"comment by {author}" if author.strip() else "comment", lines)


def change(inserter: str | None, deleter: str | None) -> str:
    """The label of a tracked change. None is for what nobody did, and an empty name for an unknown author."""
    steps = []
    for kind, author in (("inserted", inserter), ("deleted", deleter)):
        if author is not None:
            name = " ".join(re.sub(r"[\[\]:]", " ", author).split())
            steps.append(f"{kind} by {name[:60]}" if name else kind)
    return ", then ".join(steps)


def address(target: str, words: str) -> str:
    """To follow a link's words: where it leads, unless that is not on the web or its words say so already."""
    target, words = "".join(target.split()), words.strip().removesuffix("/")
    scheme = re.match(r"(?i)https?://|ftp://|mailto:|tel:", target)
    if not scheme or words.lower() in (bare := target.lower().removesuffix("/"), bare[scheme.end() :]):
        return ""
    return f" ({target})"


def item(label: str, text: str) -> str:
    """A paragraph after its bullet or number, if it has one. A bullet alone is nothing."""
    if not text and label.strip() == "•":
        return ""
    return f"{label} {text}".rstrip() if label.strip() else text


def hidden_label(label: str, has_text: bool) -> str:
    """A hidden clause uses up its number in Word and LibreOffice. Word adds empty ones to skip numbers."""
    return marked("hidden", label) if has_text else ""


def not_read(what: str) -> str:
    return f"[not read: {what}]"


def framed(text: str) -> str:
    """A paragraph that Word puts at a place of its own on the page."""
    return text and f"{text} {not_read('where this paragraph stands. It floats, perhaps beside other text')}"


def unknown(element: str) -> str:
    return not_read(f"an element “{element}”")


def box(ticked: bool) -> str:
    return "☒" if ticked else "☐"


def heading(level: int, text: str) -> str:
    """Without the marks that only make it look like a heading."""
    while level and (found := _DECORATED.fullmatch(text)) and "]" not in found[2].partition("[")[0]:
        if len(found[1].split()) > 1 or found[1].strip().isalpha():  # more than its number comes first
            break
        text = found[1] + found[2]
    return f"{'#' * level} {text}" if level and text else text


def cased(text: str, look: Look) -> str:
    if look.capitals and not look.font:
        return re.sub("[^µμ]+", lambda found: found[0].upper(), text)
    return text


def _letters(text: str, look: Look) -> str:
    return symbols.shown(cased(text, look), look.font)


def shifted(runs: Iterable[Run], every_lowered: bool = False) -> str:
    """Joins the runs, with ^ before what is raised and _ before what is lowered."""
    pieces = [
        (shift, "".join(_letters(text, look) for text, look in alike))
        for shift, alike in groupby(runs, lambda run: run[1].shift)
    ]
    if len(pieces) > 1:
        _flatten_fractions(pieces)
    parts: list[str] = []
    for at, (shift, text) in enumerate(pieces):
        core = text.strip()
        whole_line = len(pieces) == 1 and len(core) > 20  # moved only for its looks
        if shift and core and not whole_line and not _READS_THE_SAME_FLAT.fullmatch(core):
            before = parts[-1][-1:] if parts else ""
            after = text[len(text.rstrip()) :] or (pieces[at + 1][1][:2] if at + 1 < len(pieces) else "")
            # Lowered text is marked only where it would join a number: CO2 and D50 are as people type them.
            if shift == RAISED or every_lowered or before.isdigit() or before == "/" or after[:1].isdigit():
                whole = _ONE_TERM.fullmatch(core) and not _RUNS_ON.match(after)
                text = text.replace(
                    core, ("^" if shift == RAISED else "_") + (core if whole else f"({core})"), 1
                )
        parts.append(text)
    return "".join(parts)


def _flatten_fractions(pieces: list[tuple[int, str]]) -> None:
    """Raised digits, a stroke and lowered digits are a typist's fraction, and no power."""
    for at in reversed(range(len(pieces))):
        for shifts in ([RAISED, 0, LOWERED], [RAISED, LOWERED]):
            span = slice(at, at + len(shifts))
            if [shift for shift, _ in pieces[span]] != shifts:
                continue
            texts = [text for _, text in pieces[span]]
            if re.fullmatch(r"\s*\d+ ?[/⁄∕] ?\d+\s*", whole := "".join(texts)) and not texts[-1].isspace():
                joined = at > 0 and pieces[at - 1][1][-1:].isalnum() and whole[0].isdigit()
                pieces[span] = [(0, (" " if joined else "") + re.sub(" ?[/⁄∕] ?", "/", whole))]


def _colours_said_once(text: str) -> Iterator[str]:
    """A passage or a table that is all in one colour gets one mark, so that the marks on single words stand out."""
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
        """`key` is what the format's `member` takes. Its extension tells if it can be shown, unless `viewable` does."""
        description = _PATH.sub("", " ".join(description.split()))  # Office fills in where the file was
        about = f": {description}" if description else ""
        if not (viewable or _VIEWABLE.search(key)):
            return not_read(f"a picture that is linked or is a drawing{about}")
        label = self._labels.setdefault(key, f"picture {len(self._labels) + 1}")
        self._keys[label] = key
        return f"[{label}{about}]"

    def pages(self, where: str, lines: Iterable[str], headed: bool = False) -> Iterator[Page]:
        """A page also ends once it has as many pictures as one reading can show.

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
