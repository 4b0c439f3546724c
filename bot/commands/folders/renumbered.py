"""The card that asks about projects whose own folders have been given other job numbers."""

from collections.abc import Sequence
from dataclasses import replace

from bot.messages import Button, Message, listed
from storage.file_paths import shown
from storage.folders.restricted.paths import walls_of
from tree.folder_layouts import layout_of
from tree.nodes import Node
from tree.org import Org


def renumbered_in(org: Org, node: Node) -> list[Node]:
    """Those at or below a node. A guarded project whose lead is asked about its shut folder has that card instead."""
    below = org.stored_in(node) if node.kind == "line" else org.subtree(node)
    found = (one for one in below if one.renamed_to)
    unasked = (
        one for one in found if one.key not in walls_of(org).by_question(_line(org, one), one.renamed_to)
    )
    return sorted(unasked, key=lambda one: one.key)


def has_unused_number(org: Org, project: Node) -> bool:
    """Whether the number that its folder now bears could be a new project's key."""
    job = layout_of(_line(org, project).key_pattern).job_at(project.renamed_to)
    return bool(job and not org.find(job.key))


def with_own_folder(org: Org, project: Node) -> Org:
    """The project has its folder under the new name. One that had that path keeps its id, to find its own by."""
    path = project.renamed_to
    before = (one for one in org.stored_in(_line(org, project)) if one.folder == path)
    return org.put(
        *(replace(one, folder="", found_id="") for one in before),
        replace(project, folder=path, renamed_to="", found_id="", folder_gone=False),
    )


def card(org: Org, node: Node, named: Sequence[Node], seen: str) -> Message:
    args, many = {"node": node.key, "seen": seen}, len(named) > 1
    label = "Each keeps its own folder" if many else "It keeps its folder"
    buttons = [Button(label, "folder confirm", args)]
    moves = [f"{one.title} is now in “{shown(one.renamed_to)}”" for one in named]
    text = (
        f"{listed(moves, 10)}. A project that keeps its own folder under the new name also keeps its key, people, "
        "rules and waiting work. Nothing is read or filed there until you answer. If this is a mistake, rename "
        f"{'them' if many else 'it'} back."
    )
    if not many and has_unused_number(org, named[0]):
        buttons.append(Button("It is a new job", "folder confirm", args | {"new": True}))
        text += f" A new job starts with none of those, and leaves {named[0].key} with no folder."
    title = "Job folders have new numbers" if many else f"The folder of {named[0].key} has a new number"
    return Message(title, text=text, buttons=tuple(buttons))


def _line(org: Org, project: Node) -> Node:
    line = org.folder_line(project)
    assert line  # it is a project
    return line
