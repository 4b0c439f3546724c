"""Confirms that what an answer cites and quotes is on the page that it names, in the version that Claude read."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from bot.source_checks.cited_dates import wrong_months
from bot.source_checks.cited_numbers import strays, values_in
from bot.tags import defused
from bot.tools.search_results import REMARKS, Citation, label
from storage.passages import Passage, Quotation, Standing

MAX_QUOTED = 2_000
MAX_CLAIM = 200
# Fewer words between quotation marks, with no figure, may be a name or a term.
FEWEST_WORDS = 3
_QUOTED = re.compile(
    r'"([^"\n]{1,2000})"|[“„]([^“”„]{1,2000})[”“]|[«»「『‹]([^«»「」『』‹›\n]{1,2000})[»«」』›]'
    r"|(?<![\w'’])['‘‚](?=\S)((?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,2000})['’‘](?!\w)"
)
_BLOCK_QUOTE = re.compile(r"(?:^[ \t]*>.*\n?)+", re.MULTILINE)
_SENTENCE = re.compile(r"(?:[^\n.!?]|[.!?](?!\s+[A-Z]))+")
_NEGATION = re.compile(
    r"\b(?:not?|never|nor|neither|none|cannot|unless|except|without|t|nicht|kein\w*|pas)\b", re.IGNORECASE
)
_CHANGED_LETTER = re.compile(r"\[(\w)\](?=\w)")
# Chinese and Japanese have no spaces, so two characters count as a word.
_COUNTED = re.compile(r"[\u3040-\u9fff]{2}|[^\s\u3040-\u9fff]+")
# What the reader puts among a page's words: the numbers of lines and rows, and the names of formatting.
_MARKS = re.compile(r"^[0-9]+: |\[[a-z][^\[\]:\n]{2,40}: ", re.MULTILINE)
_INCHES = re.compile(r'(?<=\d)"')
_LEFT_OUT = re.compile(rf"…|\. ?\. ?\.|\[(?![^\]]*(?:\d|{_NEGATION.pattern}))[^\]]*\]")
_WORD = re.compile(
    r"(?:(?<!\w)-)?\d+(?:[.,]\d+)*|[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+|[<>≤≥%]"
)


def quotations(
    text: str, citations: Iterable[Citation], given: Sequence[Passage], said: Sequence[str] = ()
) -> list[Quotation]:
    """What the answer cites, each with its standing, and then the pages that Claude could only look at.

    `said` are the messages, rules and calculations, which the answer may quote beside a citation.
    """
    pages: dict[tuple[str, str], list[Passage]] = {}
    for passage in given:
        pages.setdefault(label(passage), []).append(passage)
    cited = [
        (one, quotation)
        for one in dict.fromkeys(citations)
        if (one.source, one.title) != REMARKS
        and (quotation := _confirmed(one, pages.get((one.source, one.title), [])))
    ]
    found = [quotation for _, quotation in cited]
    if cited and text:
        texts = {
            one: "\n".join(page.text for page in pages.get((one.source, one.title), [])) for one, _ in cited
        }
        doubted = [*_misquoted(text, cited, texts, said), *_miscopied(text, cited, texts, given, said)]
        wrong = {(one.name, one.page, one.claim) for one in doubted if one.standing == "unconfirmed"}
        found = [
            one for one in found if one.standing != "checked" or (one.name, one.page, one.claim) not in wrong
        ]
        for one in doubted:
            if not any(one.text in other.text for other in found if other.standing == "unconfirmed"):
                found.append(one)
    listed = {(one.name, one.page) for one in found}
    looked_at = (one for one in given if one.seen and not one.text and (one.name, one.page) not in listed)
    found += [Quotation(one.name, one.page, "seen", sha256=one.sha256, where=one.where) for one in looked_at]
    return list(dict.fromkeys(found))


def _misquoted(
    text: str, cited: list[tuple[Citation, Quotation]], pages: dict[Citation, str], said: Sequence[str]
) -> Iterator[Quotation]:
    """Quoted words that are not on the page cited beside them or, with none beside them, on any cited page."""
    names = [quotation.name for _, quotation in cited]
    for words, around in quoted_in(text):
        near = [(one, quotation) for one, quotation in cited if _touches(text, one.claim, around)]
        if any(quotation.standing != "checked" for _, quotation in near):
            continue
        run_on = "\n".join(dict.fromkeys(pages[one] for one, _ in near or cited))  # words may cross pages
        if not is_in(words, [run_on, *said, *names]):
            is_wrong = bool(near) and not is_term(words)
            standing: Standing = "unconfirmed" if is_wrong else "unmatched"
            yield replace((near or cited)[0][1], standing=standing, text=_cut(words, MAX_QUOTED))


def _miscopied(
    text: str,
    cited: list[tuple[Citation, Quotation]],
    pages: dict[Citation, str],
    given: Sequence[Passage],
    said: Sequence[str],
) -> Iterator[Quotation]:
    """Numbers and months in a sentence with a citation that are not on its page. A query's rows count as worked out."""
    others = [*said, *(one.name for one in given), *(one.text for one in given if not one.page)]
    known = values_in(others)
    for sentence in _SENTENCE.finditer(text):
        inside = range(sentence.start() + 3, sentence.end() - 3)
        near = [(one, quotation) for one, quotation in cited if _touches(text, one.claim, inside)]
        if near and all(quotation.standing == "checked" for _, quotation in near):
            page = "\n".join(dict.fromkeys(_MARKS.sub(" ", pages[one]) for one, _ in near))
            words = "\n".join(quotation.text for _, quotation in near)
            months = wrong_months(sentence[0], words, page, others)
            for number, looks_copied in (*strays(sentence[0], words, page, known), *months):
                yield replace(
                    near[0][1], standing="unconfirmed" if looks_copied else "unmatched", text=number
                )


def _confirmed(citation: Citation, passages: list[Passage]) -> Quotation | None:
    """Finds the citation's words among the passages of its page. None, if it cites only our note on the page."""
    claim = _cut(" ".join(citation.claim.split()), MAX_CLAIM)
    for passage in reversed(passages):
        words = citation.text.strip().removeprefix(defused(passage.note).strip()).strip()
        if not words and citation.text.strip() and not passage.seen:
            return None
        if (words or passage.seen) and _squeezed(words) in _squeezed(defused(passage.text)):
            return Quotation(
                passage.name,
                passage.page,
                "seen" if passage.seen else "checked",
                _cut(words, MAX_QUOTED),
                claim,
                passage.sha256,
                passage.where,
            )
    name, page = (passages[0].name, passages[0].page) if passages else (citation.source[:200], 0)
    return Quotation(name, page, "unconfirmed", _cut(citation.text.strip(), MAX_QUOTED), claim)


def quoted_in(text: str) -> Iterator[tuple[str, range]]:
    """The words that the text puts in quotation marks or a block quote, with where they stand."""
    lines = (_INCHES.sub("″", line) if _has_inches(line) else line for line in text.split("\n"))
    for match in _QUOTED.finditer("\n".join(lines)):
        yield next(filter(None, match.groups())), range(*match.span())
    for match in _BLOCK_QUOTE.finditer(text):
        if not _QUOTED.match(match[0].lstrip("> \t*_")):
            yield re.sub(r"(?m)^[ \t>]+", "", match[0]).strip(), range(*match.span())


def is_term(words: str) -> bool:
    return len(_COUNTED.findall(words)) < FEWEST_WORDS and not any(map(str.isdigit, words))


def _has_inches(line: str) -> bool:
    """Whether the first straight quotation mark follows a digit, so that it cannot open a quotation."""
    return line.partition('"')[0][-1:].isdigit()


def is_in(words: str, texts: Iterable[str]) -> bool:
    """Whether one of the texts has these words, whatever their case and punctuation.

    … stands for any words but those, such as "not", that would turn the meaning round.
    """
    pieces = _LEFT_OUT.split(_CHANGED_LETTER.sub(r"\1", words))
    parts = list(filter(None, ("".join(_words(piece)) for piece in pieces)))
    return any(_in_order(parts, _words(one)) for text in texts for one in {text, _MARKS.sub(" ", text)})


def _in_order(parts: list[str], words: list[str]) -> bool:
    """Letters run together, since lines break words, but a part starts and ends where a word does."""
    text = "".join(words)
    if not all(part in text for part in parts):
        return False
    edges = {edge: at for at, edge in enumerate(accumulate(map(len, words), initial=0))}
    ends: list[int] | None = None
    for part in parts:
        starts = (edge for edge in edges if text.startswith(part, edge) and edge + len(part) in edges)
        ends = [edges[at + len(part)] for at in starts if ends is None or _follows(words, ends, edges[at])]
    return ends != []


def _follows(words: list[str], ends: list[int], start: int) -> bool:
    nearest = bisect_right(ends, start)
    return nearest > 0 and not any(map(_NEGATION.fullmatch, words[ends[nearest - 1] : start]))


def _words(text: str) -> list[str]:
    """Each number is fenced, so that 5 is not found in 15."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("−", "-"))
    return [f"({word})" if word[-1].isdigit() else word for word in words]


def _touches(text: str, claim: str, span: range) -> bool:
    """Whether the claim overlaps the span or stands beside it: a citation may leave out the quotation marks."""
    start = text.find(claim, max(0, span.start - len(claim) - 2))
    return 0 <= start <= span.stop + 2


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "…"
