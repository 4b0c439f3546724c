"""The cards that ask whether the folders now in the place of projects' own are theirs."""

from collections.abc import Iterator, Sequence

from bot.commands.context import Context
from bot.commands.folders import renumbered
from bot.messages import Button, Message, counted, listed
from storage import outbox
from storage.folders.restricted.paths import reference, walls_of
from tree.access import nearest_holders
from tree.folder_layouts import layout_of
from tree.folder_lookup import other_owners
from tree.nodes import Node
from tree.org import Org
from tree.readers import About

SETTLED = "This question about replaced folders has been settled, or asked anew."


def replaced_in(org: Org, node: Node) -> list[Node]:
    """The projects at or below a node in whose folder's place the last scan found another."""
    below = org.stored_in(node) if node.kind == "line" else org.subtree(node)
    return sorted((one for one in below if one.found_id and not one.renamed_to), key=lambda one: one.key)


def state_of(projects: Sequence[Node]) -> str:
    """Ties a button to the folders that its card was about."""
    return reference(ascii([(one.key, one.folder, one.found_id, one.renamed_to) for one in projects]))


def _state(org: Org, node: Node, named: Sequence[Node]) -> str:
    return state_of((renumbered.renumbered_in if named[0].renamed_to else replaced_in)(org, node))


def owners_of(org: Org, project: Node) -> list[Node]:
    """The projects whose folder, by its id, is the one that was found in this one's place."""
    return other_owners(org, project, project.found_id)


def guards_of(org: Org, project: Node) -> list[Node]:
    """The guarded projects whose folder, by a mark or a name, may be the one at this one's path."""
    line = org.folder_line(project)
    keys = walls_of(org).by_question(line, project.folder) if line else set()
    return [org.nodes[key] for key in sorted(keys - {project.key})]


def is_wholly_replaced(org: Org, line: Node) -> bool:
    """Whether no project has its folder still, as after a restore. That is a matter of the line's storage."""
    return all(one.found_id for one in org.stored_in(line) if one.folder_id and not one.folder_gone)


def may_be_new(org: Org, project: Node) -> bool:
    """A folder that bears a project's number cannot be another job."""
    line = org.folder_line(project)
    return bool(line and not layout_of(line.key_pattern).numbered)


def _others(org: Org, project: Node) -> list[Node]:
    return guards_of(org, project) or owners_of(org, project)


def _taken_card(ctx: Context, project: Node) -> Message:
    """For a folder that is another project's. It names that one only to a reader who may see it."""
    org, others = ctx.org, _others(ctx.org, project)
    whose = listed([one.title for one in others if ctx.sees(one)]) or "another project"
    text = f"The folder that now has the number or place of {project.title} "
    if guards_of(org, project):
        text += f"may be that of {whose}. It stays shut until that project's lead decides."
    else:
        text += f"is that of {whose}. It stays that project's. If that is a mistake, rename it back."
    return Message(f"Another project's folder is in the place of {project.key}", text=text)


def card(ctx: Context, node: Node, named: Sequence[Node]) -> Message:
    org = ctx.org
    if named[0].renamed_to:
        return renumbered.card(org, node, named, _state(org, node, named))
    if _others(org, named[0]):
        return _taken_card(ctx, named[0])
    projects = replaced_in(org, node)
    args, many = {"node": node.key, "seen": state_of(projects)}, len(named) > 1
    buttons = [Button("They are the same jobs" if many else "It is the same job", "folder confirm", args)]
    text = (
        f"Another folder now stands where that of {listed([one.title for one in named], 10)} was. "
        "Nothing is read or filed there until you answer. After a restore, a copy or a remounted share, it is "
        "the same job. "
    )
    if may_be_new(org, named[0]):
        label = "They are new jobs" if many else "It is a new job"
        buttons.append(Button(label, "folder confirm", args | {"new": True}))
        text += "If the name has been used again, as for a new year, it is a new job."
    else:
        text += "If it is a new job, give it a number of its own."
    note = "To answer for one alone, run `folder confirm PROJECT`." if many else ""
    return Message(
        f"{counted(len(named), 'folder')} replaced in {node.key}",
        text=text,
        note=note,
        buttons=tuple(buttons),
    )


def _questions(org: Org, line: Node) -> list[tuple[str, list[Node]]]:
    """The projects to name, by the node whose leads are asked.

    A restricted project's own leads are, and another project's folder is never one of many on a card.
    """
    asked: dict[str, list[Node]] = {}
    for project in replaced_in(org, line):
        alone = project.restricted or project.folder_line or _others(org, project)
        asked.setdefault(project.key if alone else line.key, []).append(project)
    moved: dict[str, list[Node]] = {}
    for project in renumbered.renumbered_in(org, line):
        alone = project.restricted or project.folder_line
        moved.setdefault(project.key if alone else line.key, []).append(project)
    return [*moved.items(), *asked.items()]


def waiting_cards(ctx: Context, line: Node) -> Iterator[Message]:
    for key, projects in _questions(ctx.org, line):
        node = ctx.org.nodes[key]
        if ctx.may("manage", node) and (named := [one for one in projects if ctx.may("manage", one)]):
            yield card(ctx, node, named)


def ask_leads(ctx: Context, line: Node) -> None:
    """Sends a card for what this command has found replaced, and takes back each that is out of date."""
    was, now = (
        {(key, _state(org, org.nodes[key], named)): named for key, named in _questions(org, line)}
        for org in (ctx.stored, ctx.org)
    )
    for key, state in sorted(was.keys() - now.keys()):
        outbox.drop_unposted(ctx.tx, ctx.org.key, subject := f"replaced {key} {state}")
        ctx.rewrite(subject, Message(text=SETTLED), about=[("know", key)])
    for (key, state), projects in now.items():
        if (key, state) in was:
            continue
        node = ctx.org.nodes[key]
        leads = [who for who in nearest_holders(ctx.org, "manage", node, ctx.now) if not ctx.is_me(who)]
        subject, others = f"replaced {key} {state}", _others(ctx.org, projects[0])
        for lead in leads:
            reader = ctx.seen_by(lead)
            about: About = [
                *(("manage", one.key) for one in projects[:10]),
                *(("rules", one.key) for one in others if reader.sees(one)),
            ]
            ctx.notify([lead], card(reader, node, projects), subject, about=about)
