"""The tool that reads the reference documents among a request's rules."""

import re
from hashlib import sha256
from typing import Annotated

from pydantic import Field

from bot.tools.base import Page, Result, Tool, ToolContext
from storage.passages import Passage
from tree.errors import Refused
from tree.keys import fold
from tree.rules import Rule

PAGE_LENGTH = 12_000
MAX_MATCHES = 20


class ReadDocument(Tool):
    """Reads one page of a reference document that is named in the rules, or finds text in it."""

    name = "documents.read"
    needs = "ask"
    changes = False
    reads_project_data = True
    sends_outside = False
    rehearsal = "run"
    only_reads = True

    id: Annotated[str, Field(description="Such as D-01")]
    page: Page = 1
    find: str = ""

    def run(self, ctx: ToolContext) -> Result:
        wanted = fold(self.id).strip("[]")
        document = next(
            (rule for rule in ctx.rules() if rule.title and wanted in (fold(rule.name), fold(rule.id))), None
        )
        if document is None:
            raise Refused("There is no such reference document here.")
        if needle := self.find.strip():
            return _matches(document, needle)
        start, pages = (self.page - 1) * PAGE_LENGTH, -(-len(document.text) // PAGE_LENGTH)
        if self.page > pages:
            raise Refused(f"{document.name} has no page {self.page}.", f"Ask for 1 to {pages}.")
        text, note = (
            document.text[start : start + PAGE_LENGTH],
            f"[{document.id}] page {self.page} of {pages}",
        )
        return Result("", passages=(_passage(document, self.page, text, note),))


def _matches(document: Rule, needle: str) -> Result:
    text = document.text
    places = [match.start() for match in re.finditer(re.escape(needle), text, re.IGNORECASE)]
    found = []
    for at in places[:MAX_MATCHES]:
        start = at - at % PAGE_LENGTH
        end = max(min(at + 300, start + PAGE_LENGTH), at + len(needle))
        found.append(_passage(document, at // PAGE_LENGTH + 1, text[max(at - 200, start) : end]))
    return Result(
        f"[{document.id}] has {len(places)} matches; {len(found)} are given.", passages=tuple(found)
    )


def _passage(document: Rule, page: int, text: str, note: str = "") -> Passage:
    digest = sha256(document.text.encode()).hexdigest()
    return Passage("", f"{document.title} ({document.id})", page, text, digest, note=note)
