"""Pausing and resuming the answers in a part of the tree."""

from dataclasses import replace
from typing import Annotated

from bot.commands.base import Needs, NodeKey, Prose, help_text
from bot.commands.context import Context, RefusedWithButtons
from bot.commands.nodes.lifecycle import OnNode
from bot.messages import Reply, listed, said
from tree.errors import NoAccess, Refused


class Pause(OnNode):
    """Stops all answers in a project or line at once, those under way included, until `resume`."""

    words = "pause"
    operator = True

    node: Annotated[NodeKey, help_text("The project, group or line to pause, or the whole firm.")]
    reason: Annotated[
        Prose, help_text("Why it is paused. People with a role there see this when they ask.", max_length=200)
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        """A first word that names no node may begin the reason. With a digit, it was meant as a key."""
        try:
            return super().needs(ctx)
        except NoAccess as unknown:
            if any(map(str.isdigit, self.node)) or not (ctx.here and ctx.may("manage", ctx.here)):
                raise
            reason = f"{self.node} {self.reason}".strip()[:200]
            raise RefusedWithButtons(
                f"Nothing was paused. {unknown.cause}",
                f"{unknown.remedy} The key goes before the reason.",
                self.again(f"Pause {ctx.here.key}", node=ctx.here.key, reason=reason),
            ) from None

    def apply(self, ctx: Context) -> Reply:
        node = ctx.node(self.node)
        if node.kind in ("overlay", "task"):
            raise Refused("Only the org, a line, a group or a project can be paused.")
        ctx.org = ctx.org.put(replace(node, paused=self.reason or f"{ctx.name} gave no reason."))
        return said(
            f"{node.key} and all below it are paused from now on. Only `resume {node.key}` ends that."
        )


class Resume(OnNode):
    """Ends a pause."""

    words = "resume"
    operator = True

    node: Annotated[
        NodeKey,
        help_text(
            "The project, group or line that was paused, or the whole firm. If left out, this channel's."
        ),
    ] = ""

    def is_intended(self, ctx: Context) -> bool:
        return bool(self.node or (ctx.here and any(node.paused for node in ctx.org.path(ctx.here))))

    def apply(self, ctx: Context) -> Reply:
        node = ctx.node(self.node)
        above = next((other.key for other in ctx.org.path(node)[:-1] if other.paused), "")
        still = f"It is still paused from above, on {above}." if above else ""
        if not node.paused:
            raise Refused(f"{node.key} itself is not paused.", still)
        ctx.org = ctx.org.put(replace(node, paused=""))
        below = [other for other in ctx.org.subtree(node) if other.paused and other.key != node.key]
        if known := [other.key for other in below if ctx.sees(other)]:
            still += f" Still paused: {listed(known)}. Each needs its own `resume`."
        return said(f"Resumed {node.key}. {still.strip()}".strip())
