"""Folders that are shut because they may be a guarded project's: asking its lead, and the lead's answer."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, NamedTuple

from bot.commands.alerts import alert
from bot.commands.base import Command, Needs, NodeKey, help_text, identifier
from bot.commands.context import Context
from bot.commands.slow import Slow, SlowCommand, SlowContext
from bot.messages import Message, Reply, counted, said
from storage import outbox
from storage.file_paths import MARK, shown
from storage.folders.for_node import SecretOf
from storage.folders.restricted.marks import (
    Marked,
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
from tree.access import holders, require_for_good
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.readers import About

CARDS_AT_ONCE = 10
CHANGED = (
    "Not opened: what is there has changed since I asked. Look at it again, and if none of it is yours, "
    "answer once more."
)
LAPSED = "What I asked about is no longer there, so there is nothing to decide."
FOUND = "The folder of {key} was missing for a while. I have found it again."
LOST = (
    "The folder of {key} is no longer where it was. Wherever it has gone, I keep it shut to other projects. "
    "Move it back, or answer the question that I send you when it turns up."
)
LOST_UNMARKED = (
    "The folder of {key} is no longer where it was, and I could not mark it there. If it has lost its key and "
    "name, people outside {key} may be able to read it. Move it back, then run `scan`."
)
GAPS = {
    "moved": "The folder of {key} is not where I last saw it. I marked what I found under its key or mark. "
    "Check that none of it lies elsewhere, then run `scan`.",
    "missing": "I could not find or mark the folder of {key}, so people outside may still be able to read its "
    "files. Put it among the job folders, with the key in its name, then run `scan`. If it was "
    "renumbered, I ask its lead about it at the next scan.",
    "unwritable": "I could not mark the folder of {key}, so I would not know a part that is moved out, or a "
    "copy under a new name. Let me write in it, then run `scan`.",
    "partly": "I could not mark every folder under that of {key}: there are too many, or I cannot write in "
    "some. I would not know one of those if it were moved out.",
}


def mark_now(org: Org, key: str, secret_of: SecretOf) -> dict[str, Marked]:
    """Slow work, for a project that has just come under a guard, since its folder can be moved at any time."""
    line = org.folder_line(org.nodes[key])
    return mark_restricted(org, line, secret_of=secret_of, only=key) if line and line.storage_root else {}


def gaps_in(marked: Mapping[str, Marked]) -> list[str]:
    return [GAPS[one.gap].format(key=key) for key, one in marked.items() if one.gap]


def tell_leads(ctx: Context, before: Org) -> None:
    """Sends a card for each place that has come under question since `before`, and says if a folder is lost.

    The card of a question that has lapsed loses its buttons. A new lead gets the cards that still wait.
    """
    for project in walls_of(ctx.org).projects.values():
        was = before.nodes[project.key].watch
        if was == project.watch and not was.asked:
            continue
        leads = [who for ring in holders(ctx.org, "grant", project, ctx.now) for who in ring]
        leads = [who for who in leads if _is_lead(ctx.seen_by(who), project)]
        new = [place for place in project.watch.asked if place not in was.asked]
        about: About = (("read", project.key),)
        for place in set(was.asked) - set(project.watch.asked):
            outbox.drop_unposted(ctx.tx, ctx.org.key, _subject(project, place))
            ctx.rewrite(_subject(project, place), Message(text=LAPSED, note=reference(place)), about=about)
        for place in (new or project.watch.asked)[:CARDS_AT_ONCE]:
            subject = _subject(project, place)
            told = [] if new else [notice.reader for notice in outbox.about(ctx.tx, ctx.org.key, subject)]
            untold = [who for who in leads if not any(ctx.org.same_person(who, reader) for reader in told)]
            for who in untold:
                _send_card(ctx, who, project, place)
        if len(new) > CARDS_AT_ONCE:
            text = f"{len(new) - CARDS_AT_ONCE:,} more are shut. `folder list {project.key}` shows them all."
            ctx.notify(leads, Message(text=text), about=about)
        lost = f"lost {project.key}"
        if was.lost and not project.watch.lost:
            outbox.drop_unposted(ctx.tx, ctx.org.key, lost)
            ctx.rewrite(lost, Message(text=FOUND.format(key=project.key)), about=about)
        if project.watch.lost and not was.lost and not new:
            text = LOST if project.watch.sign.startswith(MARK) else LOST_UNMARKED
            ctx.notify(leads, Message(text=text.format(key=project.key)), lost, about=about)
        if new and not leads:
            text = (
                f"A folder is shut because it may belong to {project.key}, which has no lead to ask. "
                f"Name one with `grant PERSON lead {project.key}`."
            )
            alert(ctx, project, f"shut {project.key}", Message(text=text))


def _send_card(ctx: Context, lead: str, project: Node, place: str) -> None:
    name = _name_for(ctx.seen_by(lead), project, place)
    keepers = _keepers(ctx.org, project, place) if name else []
    about: About = [("read", one.key) for one in (project, *keepers)]
    card = _card(ctx.org, project, place, name)
    ctx.notify([lead], card, _subject(project, place), about=about)


def withdraw_names(ctx: Context, restricted: Node) -> None:
    """Takes the names in a project that has just been restricted off other projects' cards, sent or not."""
    for project in walls_of(ctx.org).projects.values():
        for place in project.watch.asked:
            if any(one.key == restricted.key for one in _keepers(ctx.org, project, place)):
                card = _card(ctx.org, project, place, "")
                ctx.rewrite(_subject(project, place), card, about=[("read", project.key)])


def tell_new_leads(ctx: Context) -> None:
    tell_leads(ctx, ctx.org)


def waiting_folders(ctx: Context) -> Iterator[Message]:
    for project in walls_of(ctx.org).projects.values():
        if project.watch.asked and _is_lead(ctx, project):
            ctx.shown.add(("read", project.key))
            for place in project.watch.asked:
                yield _card(ctx.org, project, place, _name_for(ctx, project, place))


def contents_at(org: Org, places: Iterable[str], secret_of: SecretOf) -> dict[str, str]:
    """Slow work. A place that cannot be reached is left out, and so counts as changed when the lead answers."""
    contents = {}
    for place in places:
        with suppress(Refused):
            contents[place] = contents_of(org, *_reach(org, place), secret_of)
    return contents


def with_shown(org: Org, contents: Mapping[str, str]) -> Org:
    """Records what each place that has just come under question holds, and forgets those that are answered."""
    for project in walls_of(org).projects.values():
        known = {**contents, **dict(project.watch.shown)}
        now = tuple((place, known[place]) for place in project.watch.asked if place in known)
        if now != project.watch.shown:
            org = org.put(replace(project, watch=replace(project.watch, shown=now)))
    return org


def _reach(org: Org, place: str) -> tuple[Node, Node, str]:
    """The line, the node whose credentials reach the place, and its path."""
    key, _, path = place.partition(":")
    return org.nodes[key], holder_of(org, key, path) or org.nodes[key], path


def _is_lead(ctx: Context, project: Node) -> bool:
    return ctx.may("read", project) and any(grant.role == "lead" for grant in ctx.held(project))


def _subject(project: Node, place: str) -> str:
    return f"shut {project.key} {reference(place)}"


def _keepers(org: Org, project: Node, place: str) -> list[Node]:
    """The other restricted projects whose text a place's name is: it lies in their folder, or in what may be."""
    line, _, path = place.partition(":")
    holder = holder_of(org, line, path)
    return [
        other
        for other in walls_of(org).projects.values()
        if other.restricted and other.key != project.key
        if (holder and holder.key == other.key)
        or any(f"{place}/".startswith(f"{doubted}/") for doubted in other.watch.asked)
    ]


def _name_for(ctx: Context, project: Node, place: str) -> str:
    """The last name only, since the way there is another project's. Nothing, if the caller may not read it."""
    if all(ctx.may("read", keeper) for keeper in _keepers(ctx.org, project, place)):
        return shown(place.partition(":")[2].rpartition("/")[2])
    return ""


def _card(org: Org, project: Node, place: str, name: str) -> Message:
    """Asks a lead about a place. `name` is empty if it is withheld from them."""
    line, _, path = place.partition(":")
    holder = holder_of(org, line, path)
    where = f"in the folder of {holder.key}" if holder else f"among the job folders of {line}"
    cause = ""
    if holder and holder.folder == path:
        where = f"the whole folder of {holder.key}"
        if holder.key in project.watch.visitors and not _can_claim(org, project, place):
            cause = (
                f"I noted it as possibly {project.key}'s. That happens when a folder has been inside yours, "
                "or when yours has had its name for a while. "
            )
    if project.watch.lost:
        cause += f"The folder of {project.key} is missing, and may be this one or lie inside it. "
    if not name:
        cause += (
            "Its name may be a restricted project's, so I leave it out. Ask that project's lead what it is. "
        )
    what = f"“{name}”" if name else "A file or folder"
    loss = f"no deny, tool policy, pause, hold or retention period of {project.key} covers it"
    if project.restricted:
        loss = f"people outside {project.key} can read it"
    args = {"node": project.key, "folder": reference(place)}
    buttons = [FolderOpen.button("Not ours: open it", "", **args)]
    if _can_claim(org, project, place):
        buttons.insert(0, FolderClaim.button("It is ours", "primary", **args))
    return Message(
        text=f"{what}, {where}, may belong to {project.key}, so I keep it shut. "
        f"{cause}If it is yours, it can stay shut or be moved back. "
        f"If you open it, {loss}.",
        note=reference(place),
        buttons=tuple(buttons),
    )


def _can_claim(org: Org, project: Node, place: str) -> bool:
    line, _, path = place.partition(":")
    holder = holder_of(org, line, path)
    homeless = project.watch.lost or not project.folder
    return (
        homeless
        and (org.within(project, line) or project.folder_line == line)
        and (holder is None or _was_made_of_it(org, project, holder, path))
    )


def _was_made_of_it(org: Org, project: Node, holder: Node, path: str) -> bool:
    """Whether a scan may have made `holder` of the project's renumbered folder, before anything guarded it."""
    named_alike = project.key in walls_of(org).by_job_name(path.rpartition("/")[2])
    return named_alike and holder.folder == path and holder.key not in holder.watch.guards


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
        if not ctx.built_in and not _is_lead(ctx, project):
            raise Refused(f"Only a lead of {project.key} decides about its folders.", "Ask one.")
        return project


class FolderList(AsLead):
    """Lists what is shut because it may belong to your guarded project, and waits for your word."""

    words = "folder list"

    def apply(self, ctx: Context) -> Reply:
        project = self.project(ctx)
        asked = project.watch.asked
        names = {place: _name_for(ctx, project, place) for place in asked}
        shut = [{"folder": reference(place), "name": name} for place, name in names.items()]
        text = f"Shut for the sake of {project.key}: {counted(len(asked), 'item')}."
        more = tuple(_card(ctx.org, project, place, name) for place, name in names.items())
        return Reply(Message(text=text), {"shut": shut, "lost": project.watch.lost}, more)


class Answering(AsLead):
    writes = True

    node: Annotated[NodeKey, help_text("The restricted or guarded project that you lead.")]
    folder: Annotated[
        str, identifier("F"), help_text("The folder's id, which starts with F-. `folder list` shows them.")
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
        ctx.rewrite(_subject(project, place), card, about=[("read", project.key)])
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
        line, node, path = _reach(org, self.asked(ctx)[1])
        return Slow(self, lambda slow_ctx: Opening(contents_of(org, line, node, path, slow_ctx.secret_of)))

    def finish(self, ctx: Context, result: Opening) -> Reply | Slow[Opening]:
        """Opens the folder, as more slow work, only if it still holds what the lead was shown."""
        org, (project, place) = ctx.org, self.asked(ctx)
        line, node, path = _reach(org, place)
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
        if node == line:
            text += " The next scan makes a project of it."
        if result.released.kept:
            text += (
                f" Still shut inside it: {counted(len(result.released.kept), 'item')} with the key, name or mark of "
                f"{project.key}. I ask about each separately."
            )
            tell_leads(ctx, org)
        return self.answered(ctx, ctx.org.nodes[project.key], place, text)


class FolderClaim(Answering, SlowCommand[object]):
    """Says that a shut job folder is your guarded project's own, renamed. The project then uses it."""

    words = "folder claim"

    def claimed(self, ctx: Context) -> tuple[Node, str, Node | None]:
        """The guarded project, the place that it takes, and the project that has that folder now."""
        project = self.project(ctx)
        place = self.place(project)
        if not _can_claim(ctx.org, project, place):
            raise Refused(
                f"{project.key} can take only a job folder of its own line, in place of one that it has lost.",
                "Leave it shut, or move it on the share.",
            )
        line, _, path = place.partition(":")
        holder = holder_of(ctx.org, line, path)
        if holder and not ctx.may("manage", holder):
            raise Refused(
                f"That is now the folder of {holder.key}, which you do not manage.",
                f"Leave it shut, or give it the key {project.key} again on the share.",
            )
        return project, place, holder

    def start(self, ctx: Context) -> Slow[object]:
        """Looks for the folder, which is refused if it has gone."""
        line, _, path = self.claimed(ctx)[1].partition(":")
        org, root = ctx.org, ctx.org.nodes[line]
        return Slow(self, lambda slow_ctx: find_asked(org, root, root, path, slow_ctx.secret_of))

    def finish(self, ctx: Context, result: object) -> Reply:
        project, place, holder = self.claimed(ctx)
        line, _, path = place.partition(":")
        project = replace(project, folder=path, folder_line="" if ctx.org.within(project, line) else line)
        project = replace(project, watch=replace(project.watch, lost=False))
        text = f"{project.key} now uses that folder."
        if holder:
            ctx.org = ctx.org.put(replace(holder, folder="", folder_line=""))
            text += f" {holder.key} has none any more, and keeps what was asked there."
        return self.answered(ctx, project, place, text)
