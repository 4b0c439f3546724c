"""The cards that ask a line's leads whether a new folder is a renamed one, and what else a scan tells them."""

from collections.abc import Iterator, Sequence

from bot.commands.context import Context
from bot.commands.folders import replaced
from bot.commands.identities import SYSTEM
from bot.messages import Button, Message, counted, listed
from storage import outbox
from storage.folders.renames import NEW
from storage.folders.restricted.paths import place_of, reference
from tree.access import nearest_holders
from tree.clients import client_key
from tree.nodes import FolderQuestion, Node
from tree.org import Org
from tree.readers import About

CARDS_AT_ONCE = 10
PROJECTS_NAMED = 20
SETTLED = "That folder needs no answer any more."


def id_of(line: Node, question: FolderQuestion) -> str:
    return reference(place_of(line, question.path))


def open_questions(ctx: Context, line: Node) -> list[FolderQuestion]:
    """Those that the caller may answer. A folder's name may be that of a project which they cannot see."""
    if not line.questions or not ctx.may("manage", line):
        return []
    return [
        one
        for one in line.questions
        if not one.answer and all(ctx.may("manage", ctx.org.nodes[key]) for key in one.projects)
    ]


def question_card(ctx: Context, line: Node, question: FolderQuestion) -> Message:
    args = {"node": line.key, "folder": id_of(line, question)}
    projects = [ctx.org.nodes[key] for key in question.projects]
    return Message(
        text=f"“{question.path}” is a new folder in {line.key}. Is it a new job, or the folder of a project "
        "below? Until you say, it is no project's.",
        facts=tuple(
            (one.title, f"“{one.folder}” has gone." if one.folder else "It has no folder.")
            for one in projects
        ),
        note=args["folder"],
        buttons=(
            *(Button(f"It is {one.key}", "folder match", args | {"project": one.key}) for one in projects),
            Button("It is a new job", "folder match", args | {"project": NEW}),
        ),
    )


def waiting_questions(ctx: Context) -> Iterator[Message]:
    for line in ctx.org.children(ctx.org.root, "line"):
        yield from (question_card(ctx, line, one) for one in open_questions(ctx, line))
        yield from replaced.waiting_cards(ctx, line)


def ask_leads(ctx: Context, line: Node) -> None:
    """Sends a card for each question that this command has raised, and takes back those that it has settled."""
    replaced.ask_leads(ctx, line)
    was = {one.path: one for one in ctx.stored.nodes[line.key].questions}
    for path in was.keys() - {one.path for one in line.questions}:
        outbox.drop_unposted(ctx.tx, ctx.org.key, subject := f"match {id_of(line, was[path])}")
        ctx.rewrite(subject, Message(text=SETTLED, note=id_of(line, was[path])), about=[("know", line.key)])
    if not (new := [one for one in line.questions if one.path not in was]):
        return
    leads = [who for who in nearest_holders(ctx.org, "manage", line, ctx.now) if not ctx.is_me(who)]
    for one in new[:CARDS_AT_ONCE]:
        about: About = [("manage", key) for key in (line.key, *one.projects)]
        ctx.notify(leads, question_card(ctx, line, one), f"match {id_of(line, one)}", about=about)
    if len(new) > CARDS_AT_ONCE:
        text = f"{len(new) - CARDS_AT_ONCE:,} more folders of {line.key} wait for an answer. See `waiting`."
        ctx.notify(leads, Message(text=text), about=[("manage", line.key)])


def tell_of_first_projects(ctx: Context, line: Node, added: Sequence[Node]) -> None:
    """Tells a newly connected line's leads what its folders became, since nobody sees a background scan's report."""
    projects = sorted((node for node in added if node.kind == "project"), key=lambda node: node.key)
    if not projects or ctx.built_in is not SYSTEM or any(one.folder for one in ctx.stored.stored_in(line)):
        return
    named = projects[:PROJECTS_NAMED]
    message = Message(
        f"The job folders of {line.key} are connected",
        text=f"They made {counted(len(projects), 'project')}.",
        facts=tuple((one.key, one.name) for one in named),
        note=f"`tree {line.key}` lists them all." if len(projects) > len(named) else "",
    )
    leads = nearest_holders(ctx.org, "manage", line, ctx.now)
    ctx.notify(leads, message, about=[("manage", one.key) for one in (line, *named)])


def with_new_client(before: Org, updated: Sequence[Node]) -> list[tuple[str, Node]]:
    """The projects that have followed their folders to another client, each after its former one."""
    pairs = ((old.client, new) for new in updated if (old := before.nodes.get(new.key)) and old.client)
    return [(was, new) for was, new in pairs if client_key(was) != client_key(new.client)]


def tell_of_new_clients(ctx: Context, changed: Sequence[tuple[str, Node]]) -> None:
    """Tells the projects' leads, in one message for all that a client's renamed folder holds."""
    told: dict[tuple[str, str, str], list[str]] = {}
    for was, project in changed:
        for lead in nearest_holders(ctx.org, "approve", project, ctx.now):
            told.setdefault((lead, was, project.client), []).append(project.key)
    for (lead, was, client), keys in told.items():
        text = (
            f"A folder was moved or renamed, so the client of {listed(keys, 20)} is now {client}, and no longer "
            f"{was}. Costs and searches by client follow. If that is wrong, move it back or run `client set`."
        )
        ctx.notify([lead], Message(text=text), about=[("rules", key) for key in keys])


def tell_of_kept_clients(ctx: Context, keys: Sequence[str]) -> None:
    """Tells each project's lead that its folder has moved to a client whose rules it has not taken on."""
    moved = (ctx.org.nodes[key] for key in keys if ctx.org.nodes[key].folder != ctx.stored.nodes[key].folder)
    for project in moved:
        overlays = f", with the rules of {listed(list(project.client_uses))}" if project.client_uses else ""
        text = (
            f"The folder of {project.title} is now “{project.folder}”. Its client is still "
            f"{project.client or 'none'}{overlays}, since "
            f"moving a folder changes no rules. If that is wrong, run `client set {project.key} NAME`. "
            "If the client has a new name, run `client rename`."
        )
        leads = nearest_holders(ctx.org, "approve", project, ctx.now)
        ctx.notify(leads, Message(text=text), about=[("rules", project.key)])


def tell_of_unlike_neighbours(ctx: Context, pairs: Sequence[tuple[str, str]]) -> None:
    """Tells the leads of projects that lack their neighbours' client's rules, in one message for a folder."""
    told: dict[tuple[str, str], list[str]] = {}
    for key, neighbour in pairs:
        for lead in nearest_holders(ctx.org, "approve", ctx.org.nodes[key], ctx.now):
            told.setdefault((lead, neighbour), []).append(key)
    for (lead, neighbour), keys in told.items():
        client, other = ctx.org.nodes[keys[0]].client, ctx.org.nodes[neighbour].client
        text = (
            f"The client of {listed(keys, 20)} is {client}, as the folder's name says, so the rules of {other} "
            f"do not apply. {neighbour}, under the same name, still has the client {other}. If the two are one "
            f"client, run `client set {keys[0] if len(keys) == 1 else 'PROJECT'} {other}`, or `client rename` "
            "to give all its projects the new name."
        )
        ctx.notify([lead], Message(text=text), about=[("rules", key) for key in (*keys, neighbour)])
