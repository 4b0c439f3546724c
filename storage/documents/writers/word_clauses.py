"""Keeps the numbers of a template's own clauses and headings, whatever its sections bring.

People cite those numbers in typed words, here and in other documents, so none may move.
"""

import io
from collections import defaultdict
from functools import cached_property
from typing import Any

from docx.oxml.ns import qn
from docx.shared import Pt, Twips

from storage.documents.parsers.archive import Archive
from storage.documents.parsers.word_styles import Styles
from storage.documents.writers.word_parts import INDENT


class Clauses:
    def __init__(self, document: Any) -> None:
        self.document = document
        self.added: set[Any] = set()  # the paragraphs that sections brought
        self.emptied: set[Any] = set()  # those that held a section's tag, and now hold nothing
        self.sections: list[list[Any]] = []  # the paragraphs and tables of each
        self.items: dict[Any, int] = {}  # the paragraphs of their lists, with the depth of each

    @cached_property
    def styles(self) -> Styles:
        self.document.save(saved := io.BytesIO())
        archive = Archive(saved.getvalue())
        return Styles(archive, archive.main())

    def keep(self) -> None:
        """Lets added paragraphs count in the template's lists, and emptied ones go, only where no clause moves."""
        if not self.added:
            return
        self.indent_lists()
        last: dict[str, int] = {}  # by list, the depth of the template's last clause
        since: dict[str, list[tuple[Any, int]]] = defaultdict(list)  # and what sections changed after it
        for paragraph in self.document.element.body.iter(qn("w:p")):
            if not (place := self.styles.counted_in(paragraph.pPr)):
                continue
            listed, depth, restarts_after = place
            if paragraph in self.added or paragraph in self.emptied:
                since[listed].append((paragraph, min(depth, restarts_after)))
                continue
            changed = since.pop(listed, [])
            # A clause starts the deeper levels again. But a deeper one also counts for a level that it skips.
            if depth > last.get(listed, -1) or any(own <= depth for _, own in changed):
                for one, _ in changed:
                    if one in self.added:
                        self.unnumber(one)
                    else:
                        self.emptied.remove(one)
            last[listed] = depth
        for paragraph in self.emptied:
            paragraph.getparent().remove(paragraph)
        self.drop_typed_numbers()

    def indent_lists(self) -> None:
        """Begins a section's lists under the words of its clause, where they cannot pass for clauses."""
        for host, *made in self.sections:
            left, _ = self.styles.indent(host.pPr)
            for one in made:
                if left > 0 and one in self.items:
                    one.pPr.ind_left = Twips(round(left * 20) + INDENT * self.items[one])
                    one.pPr.first_line_indent = Twips(-INDENT)

    def drop_typed_numbers(self) -> None:
        """Shows a number once, where a section's clauses all begin with theirs. One alone could be a quantity."""
        paragraphs = self.document.element.body.iter(qn("w:p"))
        labels = {one: self.styles.number(one.pPr) for one in paragraphs if self.styles.counted_in(one.pPr)}
        for section in self.sections:
            starts = [
                (text, f"{labels[one].strip()} ")
                for one in section
                if one in labels
                for text in one.xpath("(.//w:t[normalize-space()])[1]")
            ]
            if len(starts) > 1 and all(text.text.startswith(label) for text, label in starts):
                for text, label in starts:
                    text.text = text.text.removeprefix(label)

    def unnumber(self, paragraph: Any) -> None:
        """Takes its number away, and keeps its words in line with the clauses' words."""
        settings = paragraph.get_or_add_pPr()
        left, _ = self.styles.indent(settings)
        settings.get_or_add_numPr().get_or_add_numId().val = 0
        settings.ind_left, settings.first_line_indent = Pt(left), Pt(0)
