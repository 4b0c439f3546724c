"""The tool that reads the reference documents among a request's rules."""

import re
from typing import Annotated

from pydantic import Field

from bot.tools.base import Page, Result, Tool, ToolContext
from tree.errors import Refused
from tree.keys import fold
from tree.rules import Rule

PAGE_LENGTH = 12_000
MAX_MATCHES = 20


class ReadDocument(Tool):
    """Reads one page of a reference document that is named in the rules, or finds text in it."""

    name = "documents.read"
    needs = "rules"
    changes = False
    reads_project_data = True
    sends_outside = False
    rehearsal = "run"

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
            return Result(_matches(document, needle))
        start, pages = (self.page - 1) * PAGE_LENGTH, -(-len(document.text) // PAGE_LENGTH)
        text = document.text[start : start + PAGE_LENGTH]
        return Result(f"[{document.id}] page {self.page} of {pages}\n{text}")


def _matches(document: Rule, needle: str) -> str:
    text = document.text
    places = [match.start() for match in re.finditer(re.escape(needle), text, re.IGNORECASE)]
    found = [
        f"Page {at // PAGE_LENGTH + 1}: …{text[max(at - 200, 0) : at + 300]}…" for at in places[:MAX_MATCHES]
    ]
    return "\n\n".join([f"[{document.id}] has {len(places)} matches; {len(found)} follow.", *found])
