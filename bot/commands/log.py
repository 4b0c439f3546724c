"""Checking the log."""

from bot.commands.base import Command, Needs
from bot.commands.context import Context
from bot.messages import Reply, counted, said
from storage import audit


class AuditVerify(Command):
    """Checks the log's hash chain from its first entry to its last."""

    words = "audit verify"

    def needs(self, ctx: Context) -> Needs:
        return [("audit", ctx.node(ctx.org.key))]

    def apply(self, ctx: Context) -> Reply:
        head = audit.verify(audit.links(ctx.tx, ctx.org.key))
        text = f"The log is whole: {counted(head.seq, 'entry', 'entries')}, ending in {head.hash}."
        return said(text, entries=head.seq, head=head.hash)
