"""The commands that find shut folders, and that give a lead's answer about one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, NamedTuple

from bot.commands.base import Command, Needs, NodeKey, Picks, help_text, identifier
from bot.commands.context import Context
from bot.commands.folders.renumbered import with_own_folder
from bot.commands.folders.restricted import (
    can_claim,
    card_subject,
    contents_at,
    is_lead,
    name_for,
    question_card,
    reach,
    tell_leads,
    way_to_claim,
    with_shown,
)
from bot.commands.slow import Slow, SlowCommand, SlowContext
from bot.messages import Message, Reply, counted, said
from storage.folders.backends.base import Entry
from storage.folders.restricted.marks import (
    Released,
    Suspect,
    contents_of,
    find_asked,
    holder_of,
    mark_restricted,
    release,
    shut_below,
)
from storage.folders.restricted.paths import place_of, reference, walls_of
from tree.access import require_for_good
from tree.errors import Refused
from tree.folder_lookup import other_owners
from tree.nodes import Node
from tree.org import Org

CHANGED = (
    "Not opened: what is there has changed since I asked. Look at it again, and if none of it is yours, "
    "answer once more."
)


def _with_questions(org: Org, line: Node, node: Node, suspects: list[Suspect]) -> Org:
    """Makes these the places under question inside `node`'s folder."""
    inside = place_of(line, f"{node.folder}/")
    for project in walls_of(org).projects.values():
        found = [place_of(line, one.path) for one in suspects if project.key in one.keys]
        kept = [place for place in project.watch.asked if place in found or not place.startswith(inside)]
        if (asked := tuple(dict.fromkeys((*kept, *found)))) != project.watch.asked:
            org = org.put(replace(project, watch=replace(project.watch, asked=asked)))
    return org


class Shut(NamedTuple):
    suspects: list[Suspect]
    contents: Mapping[str, str]  # by place


class FolderCheck(SlowCommand[Shut]):
    """Looks in a project's folder for what is shut, and asks the lead of the guarded project about each.

    A file or folder is shut if it may have been moved or copied from a guarded project.
    """

    words = "folder check"
    writes = True

    node: Annotated[
        NodeKey, help_text("The project whose folder has something shut in it. If left out, this channel's.")
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("read", ctx.node(self.node))]

    def checked(self, ctx: Context) -> tuple[Node, Node]:
        """The line whose storage holds the folder, and the project."""
        node = ctx.node(self.node)
        line = ctx.org.folder_line(node)
        if line is None or not node.folder:
            raise Refused(f"{node.key} has no folder.", "Name a project that has one.")
        return line, node

    def start(self, ctx: Context) -> Slow[Shut]:
        org, (line, node) = ctx.org, self.checked(ctx)

        def look(slow_ctx: SlowContext) -> Shut:
            found = list(shut_below(org, line, node, node.folder, False, slow_ctx.secret_of))
            if found:
                mark_restricted(_with_questions(org, line, node, found), line, secret_of=slow_ctx.secret_of)
            return Shut(
                found, contents_at(org, (place_of(line, one.path) for one in found), slow_ctx.secret_of)
            )

        return Slow(self, look)

    def finish(self, ctx: Context, result: Shut) -> Reply:
        org, (line, node) = ctx.org, self.checked(ctx)
        ctx.org = with_shown(_with_questions(org, line, node, result.suspects), result.contents)
        tell_leads(ctx, org)
        count = len(result.suspects)
        if not count:
            return said(f"Nothing in the folder of {node.key} is shut.", shut=0)
        text = f"Shut in the folder of {node.key}: {counted(count, 'item')}. The lead who decides has been asked."
        return said(text, shut=count)


class AsLead(Command):
    node: Annotated[
        NodeKey, help_text("The restricted or guarded project that you lead. If left out, this channel's.")
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("read", ctx.node(self.node)), ("grant", ctx.node(self.node))]

    def project(self, ctx: Context) -> Node:
        project = ctx.node(self.node)
        if not project.is_guarded:
            raise Refused(f"{project.key} is not restricted or guarded, so no folder is shut for its sake.")
        if not ctx.built_in and not is_lead(ctx, project):
            raise Refused(f"Only a lead of {project.key} decides about its folders.", "Ask one.")
        return project


class FolderList(AsLead):
    """Lists what is shut because it may belong to your guarded project, and waits for your word."""

    words = "folder list"

    def apply(self, ctx: Context) -> Reply:
        project = self.project(ctx)
        asked = project.watch.asked
        names = {place: name_for(ctx, project, place) for place in asked}
        shut = [{"folder": reference(place), "name": name} for place, name in names.items()]
        text = f"Shut for the sake of {project.key}: {counted(len(asked), 'item')}."
        more = tuple(question_card(ctx.org, project, place, name) for place, name in names.items())
        return Reply(Message(text=text), {"shut": shut, "lost": project.watch.lost}, more)


class Answering(AsLead):
    writes = True

    node: Annotated[NodeKey, help_text("The restricted or guarded project that you lead.")]
    folder: Annotated[
        str,
        identifier("F"),
        Picks("shut_folder", "Folder"),
        help_text("The folder's id, which starts with F-. `folder list` shows them."),
    ]

    def place(self, project: Node) -> str:
        for place in project.watch.asked:
            if reference(place) == self.folder:
                return place
        raise Refused(
            f"Nothing changed: {self.folder} waits for no answer.", f"See `folder list {project.key}`."
        )

    def answered(self, ctx: Context, project: Node, place: str, text: str) -> Reply:
        asked = tuple(other for other in project.watch.asked if other != place)
        ctx.org = with_shown(ctx.org.put(replace(project, watch=replace(project.watch, asked=asked))), {})
        card = Message(text=text, note=f"{self.folder} · by {ctx.org.name_of(ctx.name)}")
        ctx.rewrite(card_subject(project, place), card, about=[("read", project.key)])
        return said(text, folder=self.folder)


class Opening(NamedTuple):
    contents: str  # stands for what the folder held when it was looked at
    released: Released | None = None  # none until it has been opened
    kept: Mapping[str, str] = {}  # the contents of each place inside it that stays shut


class FolderOpen(Answering, SlowCommand[Opening]):
    """Says that a shut folder is not your guarded project's, which opens it as it now is."""

    words = "folder open"

    def asked(self, ctx: Context) -> tuple[Node, str]:
        """The guarded project, and the place that waits for its lead's word."""
        project = self.project(ctx)
        require_for_good(ctx.org, ctx.actor, "read", project, ctx.now)
        return project, self.place(project)

    def start(self, ctx: Context) -> Slow[Opening]:
        org = ctx.org
        line, node, path = reach(org, self.asked(ctx)[1])
        return Slow(self, lambda slow_ctx: Opening(contents_of(org, line, node, path, slow_ctx.secret_of)))

    def finish(self, ctx: Context, result: Opening) -> Reply | Slow[Opening]:
        """Opens the folder, as more slow work, only if it still holds what the lead was shown."""
        org, (project, place) = ctx.org, self.asked(ctx)
        line, node, path = reach(org, place)
        if (place, result.contents) not in project.watch.shown:
            now = tuple((dict(project.watch.shown) | {place: result.contents}).items())
            ctx.org = org.put(replace(project, watch=replace(project.watch, shown=now)))
            return said(CHANGED, folder=self.folder, changed=True)
        if result.released is None:

            def open_it(slow_ctx: SlowContext) -> Opening:
                released = release(org, line, node, path, project.key, slow_ctx.secret_of)
                return Opening(result.contents, released, contents_at(org, released.kept, slow_ctx.secret_of))

            return Slow(self, open_it)
        opened = tuple(dict.fromkeys((*project.watch.opened, (place, ""), *result.released.states)))
        asked = tuple(dict.fromkeys((*project.watch.asked, *result.released.kept)))
        ctx.org = org.put(replace(project, watch=replace(project.watch, opened=opened, asked=asked)))
        ctx.org = with_shown(ctx.org, result.kept)
        text = f"That is no longer shut for the sake of {project.key}."
        if walls_of(org).by_question(line, path) - {project.key}:
            # The other is not named, since not every lead who gets this card may know of it.
            text += " It stays shut for another project's sake, until a lead of that one opens it too."
        elif node == line:
            text += " The next scan can make a project of it."
        if result.released.kept:
            text += (
                f" Still shut inside it: {counted(len(result.released.kept), 'item')} with the key, name or mark of "
                f"{project.key}. I ask about each separately."
            )
            tell_leads(ctx, org)
        return self.answered(ctx, ctx.org.nodes[project.key], place, text)


class FolderClaim(Answering, SlowCommand[Entry]):
    """Says that a shut job folder is your guarded project's own, renamed. The project then uses it."""

    words = "folder claim"

    def claimed(self, ctx: Context) -> tuple[Node, str, Node | None]:
        """The guarded project, the place that it takes, and the project that has that folder now."""
        project = self.project(ctx)
        place = self.place(project)
        if not can_claim(ctx.org, project, place):
            raise Refused(
                f"{project.key} can take only a job folder of its own line, in place of one that it has lost.",
                way_to_claim(ctx.org, project, place) or "Leave it shut, or move it on the share.",
            )
        line, _, path = place.partition(":")
        holder = None if path == project.renamed_to else holder_of(ctx.org, line, path)
        if holder and not ctx.may("manage", holder):
            raise Refused(
                f"That is now the folder of {holder.key}, which you do not manage.",
                f"Leave it shut, or give it the key {project.key} again on the share.",
            )
        return project, place, holder

    def start(self, ctx: Context) -> Slow[Entry]:
        """Looks for the folder, which is refused if it has gone."""
        line, _, path = self.claimed(ctx)[1].partition(":")
        org, root = ctx.org, ctx.org.nodes[line]
        return Slow(self, lambda slow_ctx: find_asked(org, root, root, path, slow_ctx.secret_of))

    def finish(self, ctx: Context, result: Entry) -> Reply:
        project, place, holder = self.claimed(ctx)
        id = result.lasting_id or result.id
        if other_owners(ctx.org, project, id):
            raise Refused(
                "That is the folder of another project, and cannot pass to this one.",
                "Leave it shut, or give it its old name again on the share.",
            )
        line, _, path = place.partition(":")
        if path == project.renamed_to:
            ctx.org = with_own_folder(ctx.org, project)
            project = ctx.org.nodes[project.key]
        project = replace(project, folder=path, folder_line="" if ctx.org.within(project, line) else line)
        kept = id if id == project.folder_id else ""
        project = replace(project, folder_id=kept, found_id="", watch=replace(project.watch, lost=False))
        text = f"{project.key} now uses that folder."
        if holder:
            ctx.org = ctx.org.put(replace(holder, folder="", folder_line="", folder_id="", folder_gone=False))
            text += f" {holder.key} no longer has it, and keeps what was asked there."
        return self.answered(ctx, project, place, text)
