"""A lead's answer about folders that have taken the place of projects' own."""

from dataclasses import replace
from typing import Annotated

from bot.commands.base import Flag, Needs, NodeKey, Option, Word, help_text
from bot.commands.context import Context
from bot.commands.folders.replaced import (
    guards_of,
    is_wholly_replaced,
    losers_to,
    may_be_new,
    replaced_in,
    state_of,
    without,
)
from bot.commands.folders.scan_and_read import Scan, Scanned
from bot.commands.slow import Slow, SlowCommand
from bot.messages import Message, Reply, listed, said
from storage.folders.renames import NEW
from tree.access import nearest_holders
from tree.errors import Refused
from tree.nodes import HANDED_OVER, NO_ID, FolderQuestion, Node
from tree.org import Org


class FolderConfirm(SlowCommand[Scanned]):
    """Says that the folders which a scan found in the place of projects' own are theirs, as after a restore."""

    words = "folder confirm"
    writes = operator = True

    node: Annotated[NodeKey, help_text("The project, or the group, line or org for all that wait in it.")]
    new: Annotated[Flag, help_text("Says that they are new jobs. The old projects keep no folder.")] = False
    hand_over: Annotated[
        Flag, help_text("Gives the project a folder that is another project's. You must manage both.")
    ] = False
    seen: Annotated[Word, Option, help_text("Set by a card's button: what that card was about.")] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("manage", ctx.node(self.node))]

    def projects(self, ctx: Context) -> list[Node]:
        """Whoever manages a line answers for all of it only if its whole storage is the same one anew."""
        org, node = ctx.org, ctx.node(self.node)
        waiting = replaced_in(org, node)
        lines = [] if self.new else org.children(org.root, "line")
        whole = {one.key for one in lines if ctx.may("manage", one) and is_wholly_replaced(org, one)}
        projects = [one for one in waiting if ctx.may("manage", one) or _line(org, one).key in whole]
        if not projects or self.seen not in ("", state_of(waiting)):
            raise Refused(
                f"Nothing changed: no such folders of {node.key} wait for your answer.",
                "`scan` looks again, and `waiting` lists what does.",
            )
        if self.new and not all(may_be_new(org, one) for one in projects):
            raise Refused(
                "A folder that bears a project's number cannot be a new job.", "Give it a number of its own."
            )
        return projects if self.new else self.free_to_take(ctx, projects)

    def free_to_take(self, ctx: Context, projects: list[Node]) -> list[Node]:
        """Another project's folder is handed over only by itself, outright, and by one who manages that project."""
        org, first = ctx.org, projects[0]
        if free := [one for one in projects if not losers_to(org, one) and not guards_of(org, one)]:
            return free
        if guards_of(org, first):
            raise Refused(
                "Nothing changed: that folder may be a guarded project's.", "Its lead decides first."
            )
        if not all(ctx.may("manage", one) for one in (first, *losers_to(org, first))):
            raise Refused(
                "Nothing changed: that is the folder of another project, which you do not manage.",
                "Rename it back, or ask somebody who manages both.",
            )
        if not self.hand_over or ctx.node(self.node).key != first.key:
            whose = listed([one.title for one in losers_to(org, first)])
            raise Refused(
                f"Nothing changed: the folder in the place of {first.key} is that of {whose}.",
                f"Rename it back, or run `folder confirm {first.key} --hand-over`.",
            )
        return [first]

    def answered(self, org: Org, projects: list[Node]) -> Org:
        if not self.new:
            losers = [without(loser, one.found_id) for one in projects for loser in losers_to(org, one)]
            return org.put(*losers, *map(_confirmed, projects))
        for line in _lines(org, projects):
            new = (FolderQuestion(one.folder, (), NEW) for one in projects if org.is_stored_in(one, line))
            org = org.put(replace(line, questions=(*line.questions, *new)))
        # Each keeps its id, and so follows its own folder if that comes back.
        return org.put(*(replace(one, folder="", found_id="") for one in projects))

    def start(self, ctx: Context) -> Slow[Scanned]:
        projects, now = self.projects(ctx), ctx.now
        org = self.answered(ctx.org, projects)
        bound = self.model_copy(update={"seen": state_of(replaced_in(ctx.org, ctx.node(self.node)))})
        return Slow(
            bound, lambda slow_ctx: Scan().scanned(org, _lines(org, projects), slow_ctx.secret_of, now)
        )

    def finish(self, ctx: Context, result: Scanned) -> Reply:
        projects = self.projects(ctx)
        if problem := next((plan.problem for plan in result.survey.plans.values() if plan.problem), ""):
            raise Refused(f"Nothing changed. {problem}", "Try again later.")
        losers = [] if self.new else losers_to(ctx.org, projects[0])
        ctx.org = self.answered(ctx.org, projects)
        Scan().record(ctx, _lines(ctx.org, projects), result)
        keys = [one.key for one in projects if ctx.may("manage", one)]
        for one in projects:
            if one.key not in keys:
                text = (
                    f"All the folders of {_line(ctx.org, one).key} were replaced, as by a restore. One who manages "
                    f"that line has confirmed them as the same jobs, so {one.title} uses “{one.folder}” again."
                )
                leads = nearest_holders(ctx.org, "manage", one, ctx.now)
                ctx.notify(leads, Message(text=text), about=[("manage", one.key)])
        text = (
            "Taken as new jobs. Left with no folder:"
            if self.new
            else "Confirmed. The folders are in use again:"
        )
        text += f" {listed(keys, 20) or 'all that waited'}."
        if losers:
            text = f"That folder is now that of {keys[0]}, and no longer of {listed([one.key for one in losers])}."
        if any(ctx.org.nodes[key].found_id for key in keys):
            text += " Some have been replaced again since: see `waiting`."
        return said(text, projects=keys)


def _confirmed(project: Node) -> Node:
    id = "" if project.found_id == NO_ID else project.found_id
    former = project.former_id if project.folder_id in ("", HANDED_OVER) else project.folder_id
    return replace(project, folder_id=id, found_id="", former_id=former)


def _line(org: Org, project: Node) -> Node:
    line = org.folder_line(project)
    assert line  # it is a project
    return line


def _lines(org: Org, projects: list[Node]) -> list[Node]:
    return [org.nodes[key] for key in sorted({_line(org, one).key for one in projects})]
