"""`mount` and `drift`: authorized at the gate, worked out in a thread, and reported through the gate again."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated

from bot.commands.base import Command, Flag, Needs, NodeKey, help_text
from bot.commands.context import Context
from bot.commands.instruction_files import mount_reports
from bot.commands.proposals.create import propose, taken_ids
from bot.commands.rules.number_mismatch import WritesRules
from bot.commands.slow import Slow, SlowCommand, SlowContext
from bot.messages import Message, Reply
from bot.progress_bar import progress_bar
from tree.access import require_for_good
from tree.errors import BadUsage
from tree.nodes import Node

if TYPE_CHECKING:
    from bot.instruction_files.mount.drift import Drift
    from bot.instruction_files.mount.plan import Job
    from bot.instruction_files.mount.write import Mounted
    from bot.instruction_files.mounted_text import Mode


class OnFolders(Command):
    writes = operator = True

    node: Annotated[
        NodeKey,
        help_text(
            "The project or line whose folders to use. If left out, this channel's, or the whole firm."
        ),
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("manage", ctx.node_or_org(self.node))]

    def job(self, ctx: Context) -> Callable[[SlowContext], "Job"]:
        """Settles what to cover now. The job itself is made by the slow work, which can open secrets."""
        from bot.instruction_files.mount.plan import Job
        from storage.folders.for_node import storage_options

        org, nodes, now = ctx.org, [ctx.node_or_org(self.node)], ctx.now
        return lambda slow_ctx: Job(
            org, nodes, now, partial(storage_options, org, secret_of=slow_ctx.secret_of)
        )

    def reader(self, ctx: Context) -> mount_reports.Reader:
        return mount_reports.Reader(ctx.reads, in_chat=not ctx.caller.surface.whole_lists)


class Mount(OnFolders, SlowCommand["Mounted"]):
    """Writes the rules into the folders as CLAUDE.md files, and the policy as .claude/settings.json.

    There is one CLAUDE.md for each level or, with `--compiled`, one for each project until `--levels`. A file
    without the marker is never overwritten. A hand-edited one is kept, unless `--discard-edits` sets it aside.
    """

    words = "mount"

    compiled: Annotated[
        Flag,
        help_text("Writes one file with all the rules for each project, in place of one for each level."),
    ] = False
    levels: Annotated[Flag, help_text("Goes back to one file for each level, after `--compiled`.")] = False
    discard_edits: Annotated[Flag, help_text("Sets hand-edited files aside, and writes new ones.")] = False
    dry_run: Annotated[Flag, help_text("Shows what would be written, and changes nothing.")] = False

    def start(self, ctx: Context) -> Slow["Mounted"]:
        if self.compiled and self.levels:
            raise BadUsage("Give either `--compiled` or `--levels`.")
        if not self.dry_run:  # whoever can open the folders can read the files, for good
            require_for_good(ctx.org, ctx.actor, "manage", ctx.node_or_org(self.node), ctx.now)
        job = self.job(ctx)

        def discards(node: Node) -> bool:
            return self.discard_edits and ctx.may("manage", node)

        def work(slow_ctx: SlowContext) -> "Mounted":
            from bot.instruction_files.mount.write import mount

            with progress_bar("Mounting") as advance:
                mode: Mode | None = "compiled" if self.compiled else "levels" if self.levels else None
                return mount(replace(job(slow_ctx), advance=advance), mode, discards, self.dry_run)

        return Slow(self, work)

    def finish(self, ctx: Context, result: "Mounted") -> Reply:
        ctx.details |= {"files": dict(result.counts), "findings": len(result.findings)}
        return mount_reports.mounted(result, self.reader(ctx), self.dry_run)


class ShowDrift(OnFolders, WritesRules, SlowCommand["Drift"]):
    """Compares the mounted files with the tree, and says which are stale and which were edited by hand.

    It exits with 1 if any is. `--propose` turns the hand edits into one proposal.
    """

    words = "drift"

    propose: Annotated[Flag, help_text("Turns the hand edits into one proposal.")] = False

    def start(self, ctx: Context) -> Slow["Drift"]:
        job = self.job(ctx)

        def work(slow_ctx: SlowContext) -> "Drift":
            from bot.instruction_files.mount.drift import drift

            with progress_bar("Comparing") as advance:
                return drift(replace(job(slow_ctx), advance=advance))

        return Slow(self, work)

    def finish(self, ctx: Context, result: "Drift") -> Reply:
        ctx.details["findings"] = len(result.findings)
        reply = mount_reports.drifted(result, self.reader(ctx))
        return self.proposing(ctx, result, reply) if self.propose else reply

    def proposing(self, ctx: Context, found: "Drift", report: Reply) -> Reply:
        from bot.instruction_files.mount.hand_edits import change_for

        mine = [edit for edit in found.edits if ctx.may("propose", edit.node)]
        change, notes = change_for(ctx.org, mine, taken_ids(ctx))
        change = self.agreed(ctx.org, change)
        barred = {edit.node.key for edit in found.edits} - {edit.node.key for edit in mine}
        notes += [f"You may not propose changes to {key}." for key in sorted(barred) if ctx.reads(key)]
        nothing = Reply(Message(text="There is no hand edit to propose."), {"proposal": None})
        opened = propose(ctx, change, "Hand edits to mounted files") if change else nothing
        message = replace(report.message, facts=(*report.message.facts, *(("Left", note) for note in notes)))
        data = {**report.data, "proposal": opened.data["proposal"], "not_proposed": notes}
        return replace(opened, message=replace(message, note=opened.message.text), data=data)
