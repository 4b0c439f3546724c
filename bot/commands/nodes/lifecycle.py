"""Closing, archiving, unarchiving, moving and renaming. A group or a line stands for its projects."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, ClassVar

from bot.commands.base import Command, Needs, NodeKey, Takes, help_text
from bot.commands.confirmation import Confirming, projects_named
from bot.commands.context import Context
from bot.commands.nodes.waiting_work import Stranded
from bot.commands.proposals.create import Resolving, check_exactly, propose
from bot.messages import Message, Reply, counted, listed, said
from storage import orgs
from storage.records import node_history, retention
from tree.access import holders
from tree.approvals import Approvals
from tree.changes import Change
from tree.errors import Refused
from tree.nodes import Node, State
from tree.org import Org
from tree.validated_types import Name


def projects_in(ctx: Context, node: Node) -> list[Node]:
    if node.kind not in ("project", "group", "line"):
        raise Refused(f"{node.key} is not a project, or a group or line of them.")
    return [below for below in ctx.org.subtree(node) if below.kind == "project"]


def keeping_folders(before: Org, after: Org, moved: Iterable[Node]) -> Iterator[Node]:
    """The moved projects that must now say in which line's storage their folder has stayed, or no longer."""
    for project in moved:
        old = before.nodes[project.key]
        storage = before.folder_line(old)
        if storage and old.folder and (old.folder, old.folder_line) == (project.folder, project.folder_line):
            away = "" if after.within(project, storage.key) else storage.key
            if away != project.folder_line:
                yield replace(project, folder_line=away)


def tell_of_moves(ctx: Context, moved: list[Node]) -> None:
    """Tells those whom a move shuts out. A restricted project's leads hear too, since outsiders can move it."""
    before = Context(ctx.tx, ctx.stored, ctx.caller, ctx.now, ctx.catalogue)
    stranded = Stranded(before, moved)
    for old in (ctx.stored.nodes[one.key] for one in moved if one.kind == "project"):
        text = (
            f"{ctx.org.name_of(ctx.name)} moved {old.key} out of {old.parent}. You can no longer read it, and any "
            "work there has left your `waiting`. Its new lead or an owner can give you a role."
        )
        others = (who for who in stranded.shut_out(old, ctx.org) if not ctx.is_me(who))
        ctx.notify(others, Message(text=text), about=[("know", old.parent)])
    for project in (one for one in moved if one.restricted):
        leads = (who for ring in holders(ctx.org, "approve", project, ctx.now) for who in ring)
        text = (
            f"{ctx.org.name_of(ctx.name)} moved {project.key} to {project.parent}. It is still restricted. "
            f"`rules {project.key}` shows the rules that it has there."
        )
        others = (who for who in leads if not ctx.is_me(who))
        ctx.notify(others, Message(text=text), about=[("rules", project.key)])


def _done(verb: str, changed: list[Node], left_out: int = 0) -> Reply:
    keys = [node.key for node in changed]
    left = f" I left out {counted(left_out, 'project')} that you cannot manage." if left_out else ""
    return said(
        f"{verb} {listed(keys)}.{left}" if keys else f"There was nothing to change.{left}", changed=keys
    )


class OnProjects(Command):
    writes = True
    starts: ClassVar[tuple[State, ...]]
    ends: ClassVar[State]
    verb: ClassVar[str]

    node: NodeKey

    def needs(self, ctx: Context) -> Needs:
        return [("manage", ctx.node(self.node))]

    def apply(self, ctx: Context) -> Reply:
        fitting = [
            project for project in projects_in(ctx, ctx.node(self.node)) if project.state in self.starts
        ]
        mine = [project for project in fitting if ctx.may("manage", project)]
        left_out = len(fitting) - len(mine)
        changed = [replace(project, state=self.ends) for project in self.agreed(ctx, mine, left_out)]
        ctx.org = ctx.org.put(*changed)
        return _done(self.verb, changed, left_out)

    def agreed(self, ctx: Context, projects: list[Node], left_out: int) -> list[Node]:
        """Those of the projects that the caller means. `left_out` more are not theirs to manage."""
        return projects


class Close(OnProjects):
    """Closes a project, or all in a group: no new questions, but reviews may finish."""

    words, starts, ends, verb = "close", ("open",), "closed", "Closed"

    node: Annotated[
        NodeKey, help_text("The project to close, or a group or line to close all of its projects.")
    ]


class Reopen(Confirming, OnProjects):
    """Opens a closed project, or all in a group, again. For a group, in chat, it asks first."""

    words, starts, ends, verb = "reopen", ("closed",), "open", "Reopened"

    node: Annotated[
        NodeKey, help_text("The project to reopen, or a group or line to reopen all of its projects.")
    ]

    def agreed(self, ctx: Context, projects: list[Node], left_out: int) -> list[Node]:
        if projects and ctx.node(self.node).kind != "project":
            what = (
                f"Reopen {projects_named(ctx, projects)}? That is every closed one that you manage there, "
                "whenever it was closed. To reopen only one, give its key."
            )
            self.confirm(ctx, what, f"Reopen {counted(len(projects), 'project')}", projects)
        return projects


class Archive(Confirming, OnProjects):
    """Makes a project, or all in a group, read-only. Only an owner unarchives it. In chat it asks first."""

    words, starts, ends, verb = "archive", ("open", "closed"), "archived", "Archived"

    node: Annotated[
        NodeKey, help_text("The project to archive, or a group or line to archive all of its projects.")
    ]

    def agreed(self, ctx: Context, projects: list[Node], left_out: int) -> list[Node]:
        if self.shown and (revision := orgs.revision_at(ctx.tx, ctx.org.key, self.listed_at(ctx))):
            then = orgs.load_revision(ctx.tx, ctx.org.key, revision)
            top = then.nodes.get(ctx.node(self.node).key)
            on_card = {node.key for node in then.subtree(top) if node.state in self.starts} if top else set()
            projects = [project for project in projects if project.key in on_card]
        if projects:
            stranded = Stranded(ctx, projects)
            what = (
                f"Archive {projects_named(ctx, projects)}? Nobody can then ask, review or change anything "
                f"there, and only an owner can undo it.{stranded.warning()}"
            )
            if left_out:
                what += f" That leaves out {counted(left_out, 'project')} that you cannot manage."
            label = f"Archive {counted(len(projects), 'project')}"
            self.confirm(ctx, what, label, projects)
            stranded.tell()
        return projects


class Rearranging(Resolving):
    """Done at once if it needs nobody else's word, and otherwise as a proposal."""

    operator = False

    def apply(self, ctx: Context) -> Reply:
        change = self.resolved(ctx, self.change(ctx))
        with self.offering_ways_out(change):
            if Approvals(ctx.org, change, ctx.name, ctx.now).needed:
                return propose(ctx, change, self.reason)
            ctx.org = check_exactly(ctx, change)
        changed = [new for _, new in change.nodes]
        reply = _done(f"{self.words.capitalize()}d", changed)
        if note := self.note(ctx, changed):
            return replace(reply, message=replace(reply.message, note=note))
        return reply

    def note(self, ctx: Context, changed: list[Node]) -> str:
        """What the caller may not expect of a change that has been made."""
        closed = [node.key for node in changed if node.state == "closed" != ctx.stored.nodes[node.key].state]
        return f"Closed as before: {listed(closed)}. `reopen` opens a project." if closed else ""


class Unarchive(Rearranging):
    """Lets an owner bring an archived project back, open or closed as it was, if its rules still fit those above."""

    words = "unarchive"

    node: Annotated[
        NodeKey, help_text("The archived project, or a group or line to bring back all of its projects.")
    ]

    def needs(self, ctx: Context) -> Needs:
        node = ctx.node(self.node)
        if not ctx.is_owner(node):
            raise Refused("Only an owner unarchives a project.", "Ask an owner.")
        return [("grant", node)]

    def change(self, ctx: Context) -> Change:
        archived = [
            p for p in projects_in(ctx, ctx.node(self.node)) if p.state == "archived" and ctx.is_owner(p)
        ]
        closed = node_history.closed_before_archiving(ctx.tx, ctx.org, archived)
        pairs = ((one, replace(one, state="closed" if one.key in closed else "open")) for one in archived)
        return Change(nodes=tuple(pairs), managed=True)


class Move(Rearranging):
    """Moves a project, or all in a group, to another line or group. It takes `manage` on both parents.

    Another line's lead decides whether to take it, and so does an approver at the home of any enforced rule,
    pause, deny or tool policy that it would shed. It keeps its folder and its retention period.
    """

    words = "move"

    node: Annotated[
        NodeKey, help_text("The project to move, or a group or line to move all of its projects.")
    ]
    to: Annotated[NodeKey, help_text("The line or group to move it into.")]

    def needs(self, ctx: Context) -> Needs:
        node = ctx.node(self.node)
        source = ctx.org.nodes[node.parent] if node.kind == "project" else node
        return [("manage", source), ("manage", ctx.node(self.to))]

    def change(self, ctx: Context) -> Change:
        node, to = ctx.node(self.node), ctx.node(self.to)
        if to.kind not in ("line", "group"):
            raise Refused(f"A project goes under a line or a group, and {to.key} is neither.")
        if node.state == "archived":
            raise Refused(f"{node.key} is archived.", "An owner can unarchive it first.")
        movable = (p for p in projects_in(ctx, node) if p.parent != to.key and p.state != "archived")
        pairs = [
            (p, replace(p, parent=to.key)) for p in movable if ctx.may("manage", ctx.org.nodes[p.parent])
        ]
        return Change(nodes=tuple(pairs), managed=True)

    def note(self, ctx: Context, changed: list[Node]) -> str:
        if not (kept := list(retention.left_behind(ctx.tx, ctx.stored, ctx.org, changed))):
            return ""
        return (
            f"The old retention period is now set on {listed(kept)}, so one that is set above does not apply. "
            f"An owner can undo that with `retention set {kept[0] if len(kept) == 1 else 'KEY'} inherit`."
        )


class OnNode(Command):
    writes = True

    node: NodeKey

    def needs(self, ctx: Context) -> Needs:
        return [("manage", ctx.node(self.node))]


class Rename(OnNode):
    """Changes the name of a project, group or line. Its key never changes."""

    words = "node rename"
    operator = True

    node: Annotated[NodeKey, help_text("The key of what you want to rename. `tree` lists the keys.")]
    name: Annotated[Name, Takes("prose"), help_text("The new name.")]

    def apply(self, ctx: Context) -> Reply:
        old = ctx.node(self.node)
        node = replace(old, name=self.name)
        ctx.org = check_exactly(ctx, Change(nodes=((old, node),)))  # the name heads its layer
        return said(f"Renamed to {node.title}.")
