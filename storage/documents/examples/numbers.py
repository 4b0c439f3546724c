"""The numbers that Word shows before an example's paragraphs, which are not in their text."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from storage.documents.examples.package import Package
from storage.documents.parsers.archive import Archive
from storage.documents.parsers.word_styles import Styles


class Numbers:
    """Counts as if the paragraphs in `without` were not there."""

    def __init__(self, package: Package, without: Collection[Any] = ()) -> None:
        archive = Archive(package.saved())
        styles = Styles(archive, archive.main())
        self.labels: dict[Any, str] = {}
        self.levels: dict[Any, tuple[str, int]] = {}  # the list, and the depth in it
        self.lists: dict[str, set[Any]] = defaultdict(set)
        for kind, one in package.paragraphs():
            if kind == "body" and one not in without and (place := styles.counted_in(one.pPr)):
                self.labels[one], self.levels[one] = styles.number(one.pPr).strip(), place[:2]
                self.lists[place[0]].add(one)

    def shown(self, paragraph: Any, text: str) -> str:
        label = self.labels.get(paragraph)
        return f"{label} {text}" if label and text.strip() else text

    def goes_on_outside(self, paragraph: Any, stretch: Collection[Any]) -> bool:
        """Whether its list also numbers paragraphs outside that stretch."""
        return not self.lists[self.levels[paragraph][0]].issubset(stretch)
