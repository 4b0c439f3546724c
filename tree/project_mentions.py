"""Finds the projects that a text or a file's name may name. `projects_in` is the only search for them."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cache, lru_cache, partial
from typing import NamedTuple

from tree import access
from tree.clients import client_key
from tree.collection import Collection
from tree.common_words import EVERYDAY
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org
from tree.people import Actor
from tree.plain_names import plain_names
from tree.times import Instant

# Thai, Lao, Burmese, Khmer, Chinese, Japanese and Korean leave no space between a key and the next word.
_UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u31ff"
    r"\u3400-\u9fff\uac00-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"
)
_PREFIXING = r"\u0590-\u06ff"  # Hebrew and Arabic join "and" or "in" to the front of one
_LETTER = rf"[^\W_{_UNSPACED}{_PREFIXING}]"
_WORD = re.compile(rf"{_LETTER}+|(?:(?=\w)[{_PREFIXING}])+|[^\W_]")
JOB_NUMBER = re.compile(
    rf"(?<!{_LETTER}|_)(?:\d{{2,4}}[A-Za-z]{{1,4}}\d{{2,}}|[A-Za-z]{{1,4}}-?\d{{4,}})(?!{_LETTER}|_)"
)
_KEY_LIKE = rf"(?i)(?<!{_LETTER})(?:\d{{2,4}}(?!x\d)[a-z]{{1,4}}\d{{2,}}|[a-z]{{1,4}}-?\d{{3,}})(?!{_LETTER})"
_STOP = re.compile(r"[.,;:!?…\n|()—。、]|\s[-–]")
_TAIL = re.compile(r"(?<=\D)\d{3,}\Z")
# Any punctuation may touch a number, and so may a whole word. Only what shows it to be something else counts.
_NUMBER = rf"""(?ix)
    (?<=\|\ )\d+ | (?<!\d)\d+\ \|                   # a table's cell
    | (?<!\d)\d+\.\d+ | (?<![\w-])\d\d?(?:,\d{{3}})+(?!\d)  # a decimal, or thousands
    | (?<!\d)(?:19|20)\d\d-\d\d-\d\d                # a date
    | (?<![a-z])(?:img|dsc[fn]?|pxl)[_-]?\d+        # a camera's name for a photo
    | (?<!\d)\d+(?:(?:\ ?[-–]\ ?|\ to\ )\d+)?  # with a unit, alone or as a range
      (?:\ ?[%°](?!\d) | \ [^\W\d_]+/ | \ (?:[mkcµ]?[glm]|[cf]|ft|psi|pcf|ppm|kpa|cfu)\b)
    | (?<!\d)\d+\ ?(?:(?:lit|met)(?:re|er)s?|gal(?:lon)?s?|feet|foot|yards?|sq(?:uare)?|cu(?:bic)?|linear
        |[sl]f|c[cy]|m[23]|lbs?|pounds|ton(?:ne)?s?|grams?|degrees|min(?:ute)?s?|h(?:ou)?rs?|pp[bt]|[lr]pm)\b
    | \b(?:volume|flow|area|weight|depth|length|count|total|reading)(?:\ (?:is|was|of)|\ ?[:=])\ ?\d+
    | (?:(?<!{_LETTER})|(?<=[^\W\d_]{{4}})) (?P<bare>\d{{3,}}) (?:(?!{_LETTER})|(?=[^\W\d_]{{4}}))
    """
_compiled = cache(re.compile)  # for `_KEY_LIKE` and `_NUMBER`, which would slow the start of every command
_PIECE = re.compile(r"9+|A+(?!a)|A?a+")  # of a word's shape: digits, capitals and other letters
_MID_SENTENCE = re.compile(r"(?<=[^\n])(?<![.!?] )(?<![^\W_])[^\W\d_]+")
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_STROKED = str.maketrans("øØłŁđĐı", "oOlLdDi")
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "æ": "ae", "œ": "oe"})
MIN_RESPELLED, MIN_DISTINCTIVE, MAX_AFFIX = 5, 3, 40
KEPT_SCANS, MAX_KEPT_LENGTH = 64, 2_000
MIN_RARE = 6  # letters. Shorter words are mostly everyday ones, and no list holds them all


class By(IntEnum):
    """How a text points to a project, surest first."""

    KEY = 0
    NAME = 1
    LOOSE = 2  # a whole name that may be ordinary words, or the start of another. It stops, but never chooses
    HINT = 3  # grounds to ask or to leave a message out, but never to choose the project
    NUMBER = 4  # a hint that is only the digits that end a key, and so may well be a reading


class Found(NamedTuple):
    node: Node
    by: By

    @property
    def sure(self) -> bool:
        return self.by < By.HINT

    @property
    def chooses(self) -> bool:
        return self.by <= By.NAME


class _Entry(NamedTuple):
    node: Node
    by: By
    words: tuple[str, ...]
    later: bool = False  # a distinctive word that is not its name's first


class _Piece(NamedTuple):
    text: str
    opens: bool  # a word
    capital: bool
    after_stop: bool  # punctuation that parts sentences or clauses comes before it, or the text's start


class _Index(NamedTuple):
    entries: dict[str, list[_Entry]]  # by their letters and digits, run together
    ordered: list[str]


class _Scan(NamedTuple):
    """What a text holds that may name a project, whoever wrote it."""

    pieces: list[_Piece]
    spans: list[tuple[int, int, list[_Entry]]]
    affixed: list[tuple[str, _Entry]]  # each with the word that it begins or ends
    numbers: list[str]
    proper: set[str]  # the words with a capital in mid-sentence


def has_job_number(text: str) -> bool:
    return bool(JOB_NUMBER.search(unicodedata.normalize("NFKC", text)))


def words_of(text: str) -> list[str]:
    """Splits text for matching. Width, case and accents do not count, and each ideograph is a word."""
    return _WORD.findall(fold(_plain(text)))


def projects_in(org: Org, actor: Actor, text: str, now: Instant, beside: Node | None = None) -> list[Found]:
    """Every project that the text may name, of those that the actor can know by those words.

    A name's first uncommon word is a hint however it is typed, and a later one if it is written as a name
    or is a long word of a restricted project. So is the number that ends a key: "102" for FS-102.
    A word that the project `beside` has in its own name is a hint of no other.
    Nor is part of a key that is typed as it is written: "HULL" in HULL-J009.
    """
    index, text = org.nodes.view(_index), _plain(text)
    scan = org.nodes.view(_recent_scans)(text) if len(text) <= MAX_KEPT_LENGTH else _scan(index, text)
    pieces, found = scan.pieces, dict[str, Found]()
    own, folded = set(words_of(beside.name)) if beside else set(), fold(text)

    def known(entry: _Entry) -> bool:
        if entry.by == By.KEY:
            return access.knows(org, actor, entry.node, now)
        if entry.by == By.HINT:
            word = entry.words[0]
            guarded = entry.node.restricted and len(word) >= MIN_RARE
            ordinary = entry.later and word not in scan.proper and not guarded
            if ordinary or (word in own and len(index.entries[word]) > 1):
                return False
        return bool(access.decide(org, actor, "rules", entry.node, now))

    def note(node: Node, by: By) -> None:
        if node.key not in found or by < found[node.key].by:
            found[node.key] = Found(node, by)

    covered = key_end = 0
    for start, end, entries in scan.spans:
        fits = [(entry, by) for entry in entries if (by := _fit(entry, pieces, start, end)) is not None]
        fits = [(entry, by) for entry, by in fits if known(entry)]
        if end <= key_end:
            fits = [(entry, by) for entry, by in fits if entry.by != By.HINT]
        if any(by == By.KEY and fold(entry.node.key) in folded for entry, by in fits):
            key_end = max(key_end, end)
        typed = _words(pieces[start:end])
        exact = any(by != By.HINT and entry.words == typed for entry, by in fits)
        for entry, by in fits:
            # Of overlapping names the longer wins, and of two spellings the one that was typed.
            beaten = end <= covered or (exact and entry.words != typed)
            if entry.by == By.HINT or not beaten or entry.node.key in found:
                doubted = by == By.NAME and (
                    not _is_written_as_name(entry, pieces[start:end], text.isupper())
                    or _begun_by(org, actor, entry.node, entry.words, now)
                )
                note(entry.node, By.LOOSE if doubted else by)
        if any(by != By.HINT for _, by in fits):
            covered = max(covered, end)
    for word, entry in scan.affixed:
        if word not in own and known(entry):
            note(entry.node, By.HINT)
    keyed = {key for key, one in found.items() if one.by == By.KEY} | ({beside.key} if beside else set())
    for number in scan.numbers:
        ending = org.nodes.view(_by_tail).get(number, [])
        if all(node.key not in keyed for node in ending):
            for node in ending:
                if access.knows(org, actor, node, now):
                    note(node, By.NUMBER)
    return list(found.values())


def named(org: Org, actor: Actor, text: str, now: Instant, by_name: bool = True) -> list[Node]:
    """Those of `projects_in` that are sure enough to choose a project."""
    least = By.NAME if by_name else By.KEY
    return [node for node, by in projects_in(org, actor, text, now) if by <= least]


def loosely_named(org: Org, actor: Actor, text: str, now: Instant) -> list[Node]:
    """The projects to ask about: those named in doubt, and those whose names begin with such a name."""
    found: dict[str, Node] = {}
    for node, by in projects_in(org, actor, text, now):
        if by == By.LOOSE:
            longer = _begun_by(org, actor, node, tuple(words_of(node.name)), now)
            found |= {one.key: one for one in (node, *longer)}
    return list(found.values())


def has_unknown_key(org: Org, actor: Actor, text: str, now: Instant) -> bool:
    """Whether a word has the form of the firm's keys, and is none that the actor can know."""
    return any(
        _form(word) in org.nodes.view(_forms) and not named(org, actor, word, now, by_name=False)
        for word in set(_compiled(_KEY_LIKE).findall(_plain(text)))
    )


def _form(key: str) -> str:
    """What keys of one series share. Opening letters must match, or the standard D1557 would be a job."""
    form = re.sub(r"\d+", "9", "".join(words_of(key)))
    return re.sub(r"(?<=9)\D+", "a", form)


def _forms(nodes: Collection[Node]) -> set[str]:
    return {_form(node.key) for node in nodes if node.kind == "project"}


def _begun_by(org: Org, actor: Actor, node: Node, words: tuple[str, ...], now: Instant) -> list[Node]:
    """The other projects whose names go on from these words, of those whose names the actor can know."""
    holders = ((one, tuple(words_of(one.name))) for one in partly_named(org, actor, set(words), now))
    return [one for one, name in holders if one.key != node.key and name[: len(words)] == words != name]


def _is_written_as_name(entry: _Entry, pieces: list[_Piece], all_capitals: bool) -> bool:
    """Whether it is in one clause, and has capitals if it is a single word or only everyday ones."""
    own = _pieces(_plain(entry.node.name))
    if sum(one.after_stop for one in pieces[1:]) > sum(one.after_stop for one in own[1:]):
        return False
    everyday = all(word in EVERYDAY or word.isdigit() or len(word) < MIN_DISTINCTIVE for word in entry.words)
    if len(entry.words) > 1 and not everyday:
        return True
    cased = [one for one in pieces if one.text.islower()]
    if everyday and cased and (all_capitals or (len(pieces) == 1 and pieces[0].after_stop)):
        return False  # its capitals show nothing
    small = {one.text for one in own[1:] if not one.capital}
    return all(one.capital or one.text in small for one in cased)


def partly_named(org: Org, actor: Actor, words: set[str], now: Instant) -> list[Node]:
    """The projects whose names hold all these words, of those whose names the actor can know."""
    if not words:
        return []
    holders = org.nodes.view(_by_word).get(max(words, key=len), ())
    fitting = (node for node in holders if words <= set(words_of(node.name)))
    return [node for node in fitting if access.decide(org, actor, "rules", node, now)]


def _by_word(nodes: Collection[Node]) -> dict[str, list[Node]]:
    index: dict[str, list[Node]] = {}
    for node in nodes:
        if node.kind == "project":
            for word in set(words_of(node.name)):
                index.setdefault(word, []).append(node)
    return index


def _by_tail(nodes: Collection[Node]) -> dict[str, list[Node]]:
    index: dict[str, list[Node]] = {}
    for node in nodes:
        if node.kind == "project" and (tail := _TAIL.search(node.key)):
            index.setdefault(tail[0], []).append(node)
    return index


def _plain(text: str) -> str:
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).translate(_STROKED)


def _scan(index: _Index, text: str) -> _Scan:
    pieces = _pieces(text)
    return _Scan(
        pieces,
        list(_spans(index, pieces)),
        list(_affixed(index, {*_words(pieces), *(piece.text for piece in pieces)})),
        list(dict.fromkeys(_compiled(_NUMBER).findall(text))),
        {word.casefold() for word in _MID_SENTENCE.findall(text) if word[0].isupper()},
    )


def _recent_scans(nodes: Collection[Node]) -> Callable[[str], _Scan]:
    """Several checks of one request look at the same messages."""
    return lru_cache(KEPT_SCANS)(partial(_scan, nodes.view(_index)))


def _pieces(text: str) -> list[_Piece]:
    """Words, split again where digits begin or end and where the case changes."""
    pieces, last = [], 0
    for found in _WORD.finditer(text):
        word, stop = found[0], not last or bool(_STOP.search(text, last, found.start()))
        last = found.end()
        if word.isdigit() or (word.isalpha() and word[1:].islower()):
            pieces.append(_Piece(word.casefold(), True, word[0].isupper(), stop))
            continue
        shape = "".join("9" if letter.isdigit() else "A" if letter.isupper() else "a" for letter in word)
        for part in _PIECE.finditer(shape):
            letters, opens = word[part.start() : part.end()], not part.start()
            pieces.append(_Piece(letters.casefold(), opens, letters[0].isupper(), stop and opens))
    return pieces


def _words(pieces: list[_Piece]) -> tuple[str, ...]:
    return tuple("".join(f" {text}" if opens else text for text, opens, _, _ in pieces).split())


def _joined(before: str, after: str) -> str:
    """Runs two pieces together, with a space only between two numbers."""
    return f"{before} {after}" if before[-1:].isdigit() and after[0].isdigit() else before + after


def _spans(index: _Index, pieces: list[_Piece]) -> Iterator[tuple[int, int, list[_Entry]]]:
    """Each run of pieces that spells something in the index. Of those that start together, longest first."""
    for start in range(len(pieces)):
        spelled, spans = "", []
        for end in range(start + 1, len(pieces) + 1):
            spelled = _joined(spelled, pieces[end - 1].text)
            at = bisect_left(index.ordered, spelled)
            if at == len(index.ordered) or not index.ordered[at].startswith(spelled):
                break
            if index.ordered[at] == spelled:
                spans.append((start, end, index.entries[spelled]))
        yield from reversed(spans)


def _fit(entry: _Entry, pieces: list[_Piece], start: int, end: int) -> By | None:
    """How surely these pieces mean the entry. "a 1" is not the key A1, and 26GT301B may be another job."""
    typed = _words(pieces[start:end])
    letters = len("".join(typed))
    if len(typed) > len(entry.words) and letters < MIN_RESPELLED:
        return None
    touching = [] if pieces[start].opens else [pieces[start - 1].text]
    if end < len(pieces) and not pieces[end].opens:
        touching.append(pieces[end].text)
    if entry.by != By.KEY:
        return By.HINT if touching or len(typed) > len(entry.words) else entry.by
    if typed[0].isalpha() and len(typed) == 1:  # a key that is a word is easily part of another
        return By.HINT if touching else By.KEY
    if all(text.isalpha() and len(text) >= MIN_DISTINCTIVE for text in touching):
        return By.KEY
    return By.HINT if letters > MIN_DISTINCTIVE else None


def _affixed(index: _Index, words: set[str]) -> Iterator[tuple[str, _Entry]]:
    """What begins or ends a longer word where nothing shows the break, as in kestrelresults.csv."""
    for word in sorted(word for word in words if word not in index.entries):
        for length in range(MIN_RESPELLED, min(len(word), MAX_AFFIX)):
            for part, edge in ((word[:length], word[length - 1]), (word[-length:], word[-length])):
                if edge.isalpha():
                    yield from ((word, entry) for entry in index.entries.get(part, ()) if not entry.later)


def _index(nodes: Collection[Node]) -> _Index:
    entries: dict[str, list[_Entry]] = {}
    taken = {fold(node.name) for node in nodes if node.kind == "project"}
    public = {client_key(node.client) for node in nodes if node.kind == "project" and not node.restricted}
    plain: dict[str, list[_Entry]] = {}
    for name, (called, at_home) in nodes.view(plain_names).items():
        for key in (
            called if len(at_home) == 1 else ()
        ):  # one that several share leaves only its words, as hints
            for words in {tuple(words_of(one)) for one in (name, name.translate(_SPELLED_OUT))}:
                plain.setdefault(key, []).append(_Entry(nodes[key], By.LOOSE, words))
    for node in nodes:
        if node.kind == "project":
            shared = words_of(node.client) if node.restricted and client_key(node.client) in public else []
            for entry in (*_entries(node, taken, shared), *plain.get(node.key, ())):
                spelled = ""
                for word in entry.words:
                    spelled = _joined(spelled, word)
                entries.setdefault(spelled, []).append(entry)
    return _Index(entries, sorted(entries))


def _entries(node: Node, taken: set[str], shared: list[str]) -> Iterator[_Entry]:
    """What a project is found by: its key, its names and their distinctive words. Müller is also Mueller.

    A former name that another project has `taken` leaves only its words, as hints. The `shared` words are its
    client's, who has open projects too. They are no hint, since acting on one would tie the client to it.
    """
    yield _Entry(node, By.KEY, tuple(words_of(node.key)))
    seen = set[str]()
    spellings = {
        spelling: name == node.name or fold(name) not in taken
        for name in reversed(node.names)
        for spelling in (fold(name).translate(_SPELLED_OUT), fold(name))
    }
    for name, is_its_own in reversed(spellings.items()):
        words = words_of(name)
        if is_its_own:
            yield _Entry(node, By.NAME, tuple(words))
        uncommon = (w for w in words if w not in EVERYDAY and not w.isdigit() and len(w) >= MIN_DISTINCTIVE)
        for place, word in enumerate(word for word in uncommon if word not in shared):
            if word not in seen:
                seen.add(word)
                yield _Entry(node, By.HINT, (word,), later=place > 0)
