"""The work that waits for a decision in projects that are about to be archived."""

from bot.commands.context import Context
from bot.commands.deliverables.revisions import reviewers
from bot.commands.proposals.case import visible
from bot.commands.proposals.queue import open_cases
from bot.messages import Message, counted
from storage import deliverables
from tree.nodes import Node


class Stranded:
    """The deliverables and proposals that nobody could decide once these projects are archived."""

    def __init__(self, ctx: Context, projects: list[Node]) -> None:
        self.ctx, keys = ctx, {project.key for project in projects}
        self.documents = [one for one in deliverables.waiting(ctx.tx, ctx.org.key) if one.node in keys]
        self.proposals = [
            (case, key)
            for case in open_cases(ctx)
            for key in sorted(keys & {duty.node for duty in case.approvals.duties})[:1]
        ]

    def warning(self) -> str:
        documents = len(self.documents)
        proposals = sum(visible(self.ctx, case) for case, _ in self.proposals)
        counts = ((documents, "deliverable"), (proposals, "proposal"))
        waiting = " and ".join(counted(count, noun) for count, noun in counts if count)
        return f" Still waiting for a decision there: {waiting}." if waiting else ""

    def tell(self) -> None:
        """Tells their authors and reviewers. Call it before archiving, while the reviewers still hold their right."""
        ctx = self.ctx
        for one in self.documents:
            self._tell([*one.body.authors, *reviewers(ctx, one, 1)], one.node, f"Deliverable {one.id}")
        for case, key in self.proposals:
            self._tell(list(case.proposal.authors), key, f"Proposal {case.proposal.id}")

    def _tell(self, people: list[str], key: str, what: str) -> None:
        text = f"{what} was waiting when {key} was archived, and cannot be decided now. An owner can `unarchive {key}`."
        others = (who for who in people if not self.ctx.is_me(who))
        self.ctx.notify(others, Message(text=text), about=[("rules", key)])
