"""A lead's answer about folders that have taken the place of projects' own."""

from dataclasses import replace
from typing import Annotated

from bot.commands.base import Flag, Needs, NodeKey, Option, Word, help_text
from bot.commands.context import Context
from bot.commands.folders.renumbered import has_unused_number, renumbered_in, with_own_folder
from bot.commands.folders.replaced import (
    guards_of,
    is_wholly_replaced,
    may_be_new,
    owners_of,
    replaced_in,
    state_of,
)
from bot.commands.folders.scan_and_read import Scan, Scanned
from bot.commands.slow import Slow, SlowCommand
from bot.messages import Message, Reply, listed, said
from storage.folders.renames import NEW
from tree.access import nearest_holders
from tree.errors import Refused
from tree.nodes import NO_ID, FolderQuestion, Node
from tree.org import Org


class FolderConfirm(SlowCommand[Scanned]):
    """Says that projects keep their renumbered folders, or that those in their place are theirs, as after a restore."""

    words = "folder confirm"
    writes = operator = True

    node: Annotated[NodeKey, help_text("The project, or the group, line or org for all that wait in it.")]
    new: Annotated[Flag, help_text("Says that they are new jobs. The old projects keep no folder.")] = False
    seen: Annotated[Word, Option, help_text("Set by a card's button: what that card was about.")] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("manage", ctx.node(self.node))]

    def waiting(self, ctx: Context) -> list[Node]:
        """What the answer is about: a card's own projects, or else the renumbered before the replaced."""
        node = ctx.node(self.node)
        moved = renumbered_in(ctx.org, node)
        is_meant = self.seen in ("", state_of(moved)) and any(ctx.may("manage", one) for one in moved)
        return moved if is_meant else replaced_in(ctx.org, node)

    def projects(self, ctx: Context) -> list[Node]:
        """Whoever manages a line answers for all of it only if its whole storage is the same one anew."""
        org, node = ctx.org, ctx.node(self.node)
        waiting = self.waiting(ctx)
        lines = [] if self.new or any(one.renamed_to for one in waiting) else org.children(org.root, "line")
        whole = {one.key for one in lines if ctx.may("manage", one) and is_wholly_replaced(org, one)}
        projects = [one for one in waiting if ctx.may("manage", one) or _line(org, one).key in whole]
        if not projects or self.seen not in ("", state_of(waiting)):
            raise Refused(
                f"Nothing changed: no such folders of {node.key} wait for your answer.",
                "`scan` looks again, and `waiting` lists what does.",
            )
        if projects[0].renamed_to:
            if self.new and (len(projects) > 1 or not has_unused_number(org, projects[0])):
                raise Refused(
                    "Only a folder with a number that no project has can be a new job.",
                    "Name that one project.",
                )
            return projects
        if self.new and not all(may_be_new(org, one) for one in projects):
            raise Refused(
                "A folder that bears a project's number cannot be a new job.", "Give it a number of its own."
            )
        return projects if self.new else self.free_to_take(ctx, projects)

    def free_to_take(self, ctx: Context, projects: list[Node]) -> list[Node]:
        """Without those in whose place is another project's folder, which nobody can give them."""
        org, first = ctx.org, projects[0]
        if free := [one for one in projects if not owners_of(org, one) and not guards_of(org, one)]:
            return free
        if guards_of(org, first):
            raise Refused(
                "Nothing changed: that folder may be a guarded project's.", "Its lead decides first."
            )
        whose = listed([one.title for one in owners_of(org, first) if ctx.sees(one)]) or "another project"
        raise Refused(
            f"Nothing changed: the folder in the place of {first.key} is that of {whose}.",
            "Rename it back. A folder cannot pass from one project to another.",
        )

    def answered(self, org: Org, projects: list[Node]) -> Org:
        if projects[0].renamed_to and self.new:
            return org.put(replace(projects[0], folder="", folder_id="", found_id="", renamed_to=""))
        if projects[0].renamed_to:
            for one in projects:
                org = with_own_folder(org, org.nodes[one.key])
            return org
        if not self.new:
            return org.put(*map(_confirmed, projects))
        for line in _lines(org, projects):
            new = (FolderQuestion(one.folder, (), NEW) for one in projects if org.is_stored_in(one, line))
            org = org.put(replace(line, questions=(*line.questions, *new)))
        # Each keeps its id, and so follows its own folder if that comes back.
        return org.put(*(replace(one, folder="", found_id="") for one in projects))

    def start(self, ctx: Context) -> Slow[Scanned]:
        projects, now = self.projects(ctx), ctx.now
        org = self.answered(ctx.org, projects)
        bound = self.model_copy(update={"seen": state_of(self.waiting(ctx))})
        return Slow(
            bound, lambda slow_ctx: Scan().scanned(org, _lines(org, projects), slow_ctx.secret_of, now)
        )

    def finish(self, ctx: Context, result: Scanned) -> Reply:
        projects = self.projects(ctx)
        if problem := next((plan.problem for plan in result.survey.plans.values() if plan.problem), ""):
            raise Refused(f"Nothing changed. {problem}", "Try again later.")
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
        if projects[0].renamed_to and not self.new:
            text = (
                f"Confirmed. Each keeps its key, and its own folder under the new name: {listed(keys, 20)}."
            )
        if any(ctx.org.nodes[key].found_id for key in keys):
            text += " Some have been replaced again since: see `waiting`."
        return said(text, projects=keys)


def _confirmed(project: Node) -> Node:
    id = "" if project.found_id == NO_ID else project.found_id
    former = project.folder_id or project.former_id
    return replace(project, folder_id=id, found_id="", former_id=former)


def _line(org: Org, project: Node) -> Node:
    line = org.folder_line(project)
    assert line  # it is a project
    return line


def _lines(org: Org, projects: list[Node]) -> list[Node]:
    return [org.nodes[key] for key in sorted({_line(org, one).key for one in projects})]
