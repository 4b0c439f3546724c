"""Finds the files and pages that an answer gives as sources in its own words, and that Claude never read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bot.messages import listed
from bot.source_checks.quotations import is_in, is_term, quoted_in
from storage.answers import FileRead
from storage.passages import Passage, Quotation, Standing
from tree.keys import fold

MAX_RANGE = 200
_EXTENSION = re.compile(
    r"\.(?:pdf|docx?|xls[xmb]?|pptx?|od[tsp]|rtf|csv|tsv|txt|md|eml|msg|jpe?g|png|tiff?)\b", re.IGNORECASE
)
_FILE = re.compile(rf"(?<![\w./:@-])[\w./&+-]{{1,200}}{_EXTENSION.pattern}", re.IGNORECASE)
_NUMBER = r"\d{1,5}(?: ?[-–] ?\d{1,5})?(?![\d%]|[.,]\d)"
_PAGES = rf"(?:(?:pages|pp\.?) ?({_NUMBER}(?:(?:, | and ){_NUMBER}){{0,20}})|(?:page|p\.?) ?({_NUMBER}))"
_PAGES_AFTER = re.compile(rf"[\s,(:]{{1,3}}(?:on |at )?{_PAGES}", re.IGNORECASE)
_PAGES_BEFORE = re.compile(rf"\b{_PAGES} (?:of|in) (?:[\w&-]+ ){{0,5}}$", re.IGNORECASE)
_GIVEN_BEFORE = re.compile(
    r"(?:\baccording to |\bsources?: ?|\bper |\bbased on |\b(?:stated|shown|given|taken) (?:in|from) )"
    r"(?:[\w&-]+ ){0,4}$|\((?:see |from )?$",
    re.IGNORECASE,
)
_GIVEN_AFTER = re.compile(r" (?:says|states|shows|gives|lists|records|requires|confirms)\b", re.IGNORECASE)
_OWNS_UP = re.compile(
    r"(?:\bnot|n[’']t|\bunable to|\bnever) (?:\w+ ){0,2}(?:read|open|find|found|see|look|search|check)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+(?=[A-Z])|\n")


class Named(NamedTuple):
    """A file that a sentence gives as its source."""

    file: str  # as written, back to the last space
    lead: str  # the sentence up to the end of that, since a name may have spaces
    pages: tuple[int, ...]
    sentence: str

    def means(self, path: str) -> bool:
        name, last = fold(path.rpartition("/")[2]), fold(self.file.rpartition("/")[2])
        whole = re.search(rf"(?<![\w-]){re.escape(name)}$", fold(self.lead))
        return bool(whole) or name.endswith(f" {last}")


def named_in(text: str) -> Iterator[Named]:
    """A file that is merely mentioned, as in a list of the folder, is left out."""
    text = re.sub(r"[*`\\]", "", text)
    if not _EXTENSION.search(text):  # as in most answers, and far quicker to rule out
        return
    for sentence in _SENTENCE_END.split(text):
        for match in _FILE.finditer(sentence):
            before, after = sentence[max(0, match.start() - 120) : match.start()], sentence[match.end() :]
            pages = _PAGES_AFTER.match(after) or _PAGES_BEFORE.search(before)
            given = pages or _GIVEN_BEFORE.search(before) or _GIVEN_AFTER.match(after)
            if given and not _OWNS_UP.search(sentence):
                numbers = _numbers(pages[1] or pages[2]) if pages else ()
                yield Named(match[0], before + match[0], numbers, sentence)


def _numbers(written: str) -> tuple[int, ...]:
    runs = re.findall(r"(\d+)(?: ?[-–] ?(\d+))?", written)
    return tuple(
        page for first, last in runs for page in range(int(first), int(last or first) + 1)[:MAX_RANGE]
    )


def never_read(
    named: Iterable[Named], given: Sequence[Passage], files: Sequence[FileRead], elsewhere: Sequence[str]
) -> list[str]:
    """A warning of those that Claude did not read, in this answer or an earlier one of the thread.

    `elsewhere` are the rules and connectors' results, which name sources of their own, and the files that it made.
    """
    unread = []
    for one in named:
        passages = [each for each in given if one.means(each.path)]
        reads = [each for each in files if one.means(each.name)]
        if passages or reads:
            had = {each.page for each in passages}.union(*(each.pages for each in reads))
            unread += [f"page {page} of {one.file}" for page in one.pages if page not in had]
        elif not any(fold(one.file) in fold(text) for text in (*(each.where for each in given), *elsewhere)):
            unread.append(one.file)
    if not unread:
        return []
    return [f"Claude gives {listed(list(dict.fromkeys(unread)))} as a source, but did not read it."]


def _pages_of(named: Sequence[Named], given: Sequence[Passage]) -> list[Passage]:
    return [
        each
        for one in named
        for each in given
        if one.means(each.path) and (each.page in one.pages or not one.pages)
    ]


def scans_named(named: Sequence[Named], given: Sequence[Passage]) -> list[Quotation]:
    """The pages given as sources whose words code cannot vouch for."""
    scans = (one for one in _pages_of(named, given) if one.seen)
    return list(
        dict.fromkeys(
            Quotation(one.name, one.page, "seen", sha256=one.sha256, where=one.where) for one in scans
        )
    )


def misquoted(named: Sequence[Named], given: Sequence[Passage], said: Sequence[str]) -> Iterator[Quotation]:
    """Words in quotation marks that are not on the pages which their sentence names.

    A scan of which Claude had only the words from a search is held to those. One that it saw cannot be.
    """
    for sentence in dict.fromkeys(one.sentence for one in named):
        pages = _pages_of([one for one in named if one.sentence == sentence], given)
        if not pages or any(each.seen and not each.text for each in pages):
            continue
        for words, _ in quoted_in(sentence):
            if not _FILE.search(words) and not is_in(words, [*(each.text for each in pages), *said]):
                page = pages[0].page if len({each.page for each in pages}) == 1 else 0
                standing: Standing = "unmatched" if is_term(words) else "unconfirmed"
                yield Quotation(pages[0].name, page, standing, words, sha256=pages[0].sha256)
