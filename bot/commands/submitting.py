"""A person's own corrected file, as a deliverable's next revision."""

import difflib
from typing import Annotated

from pydantic import Field, PrivateAttr

from bot.commands.answers import AnswerId, OnAnswer
from bot.commands.base import Command, Needs, Option, Prose
from bot.commands.by_hand import Made, by_hand, latest
from bot.commands.context import Context
from bot.commands.drafting import Order, Product, described
from bot.commands.slow import Workshop, slowly
from bot.messages import Reply
from storage import blobs, deliverables
from storage.deliverables import Deliverable
from storage.folders.opening import folder_of
from tree.access import as_open
from tree.errors import Refused

MAX_SUBMITTED_BYTES = 20_000_000
SUBMITTED = ("docx", "md", "pdf", "xlsx")
CHANGES_SHOWN = 10
DIFFED_LINES = 2_000


class Submit(Command):
    """Submits your own corrected file as a deliverable's next revision. Someone else then accepts it.

    Attach it to a mention in the deliverable's thread, or give its `--path` in the project's folder. With
    neither, it takes the filed draft as it now stands. Code checks nothing in a submitted file.
    """

    words = "submit"
    writes = posts = True
    form_title, form_fields, form_submit = "Submit a file", ("path",), "Submit"

    id: AnswerId = ""
    path: Annotated[
        Prose, Option, Field(title="Its path in the project's folder, if you did not edit the draft itself")
    ] = ""
    _made: Made | None = PrivateAttr(None)

    def meant(self, ctx: Context) -> bool:
        return bool(
            self.id or deliverables.latest_in(ctx.tx, ctx.org.key, ctx.caller.channel, ctx.caller.thread)
        )

    def target(self, ctx: Context) -> Deliverable:
        caller = ctx.caller
        if self.id:
            found = deliverables.get(ctx.tx, ctx.org.key, OnAnswer(id=self.id).answer(ctx)[0].id)
        else:
            found = (
                deliverables.latest_in(ctx.tx, ctx.org.key, caller.channel, caller.thread)
                if caller.thread
                else None
            )
        if found is None or not found.number or not ctx.sees(ctx.org.nodes[found.node]):
            raise Refused("There is no document to correct.", "Give its ID, or mention me in its thread.")
        return found

    def needs(self, ctx: Context) -> Needs:
        return [("ask", as_open(ctx.org.nodes[self.target(ctx).node]))]

    def apply(self, ctx: Context) -> Reply:
        org, caller, previous = ctx.org, ctx.caller, latest(ctx, self.target(ctx))
        if self._made and self._made.order.stands(ctx.tx):
            return by_hand(
                ctx, self._made, "A corrected file, submitted by a person. Code has checked nothing in it."
            )
        if len(caller.attachments) > 1:
            raise Refused("Attach one file.")
        node, draft = org.nodes[previous.node], deliverables.filings_of(ctx.tx, previous.id)["draft"]
        spec, before = deliverables.spec_of(ctx.tx, previous), blobs.get(ctx.tx, org.key, draft.sha256)
        order = Order(org, node, org.nodes[previous.task], spec, None, ctx.me.id, ctx.now, previous)

        def work(shop: Workshop) -> Submit:
            if caller.attachments:
                name, data = (
                    caller.attachments[0].name,
                    shop.download(caller.channel, caller.attachments[0], MAX_SUBMITTED_BYTES),
                )
            else:
                name, data = folder_of(org, node).read(self.path or draft.path, MAX_SUBMITTED_BYTES)
            if (extension := name.rpartition(".")[2].lower()) not in SUBMITTED:
                raise Refused(f"{name} cannot be a deliverable.", f"Submit one of: {', '.join(SUBMITTED)}.")
            if data == before:
                raise Refused(f"{name} is the same as the draft.", "Save your changes first.")
            body = described(order, previous.body.stem, _changes(shop, (draft.name, before), (name, data)))
            return self.having(_made=Made(order, Product(body, previous.number, data, extension)))

        return slowly(work)


def _changes(shop: Workshop, *files: tuple[str, bytes]) -> list[str]:
    """Reading it also shows that the file is what its name says."""
    old, new = (
        [
            line
            for page in shop.reader.parse(*file).document.pages
            for line in page.text.splitlines()
            if line.strip()
        ]
        for file in files
    )
    if max(len(old), len(new)) > DIFFED_LINES:
        return ["It is too long to compare"]
    marks = {"-": "Removed", "+": "Added"}
    diff = list(difflib.unified_diff(old, new, n=0))[2:]
    found = [f"{marks[line[0]]}: {line[1:201]}" for line in diff if line[0] in marks]
    more = [f"And {len(found) - CHANGES_SHOWN:,} more lines"] * (len(found) > CHANGES_SHOWN)
    return found[:CHANGES_SHOWN] + more or ["Nothing in its text"]
