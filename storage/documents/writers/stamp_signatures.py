"""Bookmarks a draft's places for signatures, and finds them again in a file that a person has edited."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn

from storage.documents.writers.word_runs import text_of

_PREFIX = "_Signs_"  # Word hides a bookmark that begins with an underscore
_SIGNED = re.compile(r"\bdoc\.(?:signatures|reviewer)\b")
_START, _ID, _NAME = qn("w:bookmarkStart"), qn("w:id"), qn("w:name")


def bookmark_places(document: Any) -> None:
    """Bookmarks each paragraph of a template that signing fills.

    The name comes from the paragraph's tags, so that in another template it cannot mean another signer.
    """
    roots = [part.element for part in document.part.package.iter_parts() if hasattr(part, "element")]
    id = max((int(one.get(_ID)) for root in roots for one in root.iter(_START)), default=0)
    seen = Counter[str]()
    for paragraph in (one for root in roots for one in root.iter(qn("w:p"))):
        if _SIGNED.search(tags := text_of(paragraph)):
            seen[tags] += 1
            id += 1
            name = f"{_PREFIX}{sha256(tags.encode()).hexdigest()[:12]}_{seen[tags]}"
            at = int(paragraph.find(qn("w:pPr")) is not None)
            paragraph.insert(at, OxmlElement("w:bookmarkEnd", {_ID: str(id)}))
            paragraph.insert(at, OxmlElement("w:bookmarkStart", {_ID: str(id), _NAME: name}))


def place_of(paragraph: Any) -> str:
    """The name of the paragraph's place. Empty if it is none, or two have been joined in it."""
    own = (one for one in paragraph.iter(_START) if next(one.iterancestors(qn("w:p"))) is paragraph)
    # LibreOffice saves an empty paragraph's bookmark twice.
    names = {name for one in own if (name := one.get(_NAME, "")).startswith(_PREFIX)}
    return names.pop() if len(names) == 1 else ""


def outline(paragraphs: Iterable[Any], steps: Sequence[str]) -> list[str]:
    """The places and the steps' titles in their order, which says whose each place seems to be."""
    titles = {step.casefold() for step in steps}
    found = (place_of(one) or text_of(one).strip(" \t:").casefold() for one in paragraphs)
    return [one for one in found if one in titles or one.startswith(_PREFIX)]


def filled_by_signing(draft: Sequence[str], signed: Sequence[str]) -> dict[int, str] | None:
    """The paragraphs that gain words once they are signed. None if signing also moves or rewords any."""
    changed = {at: new for at, (old, new) in enumerate(zip(draft, signed, strict=False)) if old != new}
    return changed if all(_is_within(draft[at], new) for at, new in changed.items()) else None


def _is_within(old: str, new: str) -> bool:
    letters = iter(new)
    return all(letter in letters for letter in old)
