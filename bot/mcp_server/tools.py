"""All that an outside app can do, and the tools that give it the tree. None approves, accepts or grants."""

from dataclasses import replace
from itertools import islice, takewhile
from typing import Annotated

from pydantic import Field

from bot.mcp_server import file_tools, work_tools
from bot.mcp_server.base import AppTool, Call, Key, TaskKey
from bot.tools.base import Result, Tool
from bot.tools.files import ListFiles, ReadFile
from storage.file_paths import is_protected
from storage.folders.restricted.paths import walls_of
from tree.access import under_grants
from tree.collection import Collection
from tree.compiler import DELIVERING
from tree.errors import Refused
from tree.folder_owners import Address, address
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org
from tree.outside_apps import rules_to_send

MAX_PROJECTS = 50
_NONE_FOUND = (
    "None was found. A project is listed only if the firm's policy allows apps.rules or apps.data, "
    "and a restricted one only if its own does too."
)
_HANDING_IN = "Deliverable: give its fields to tasks_check, and then to hand_in."


class FindProjects(AppTool):
    """Lists the person's projects, open and newest first, or those whose key, name or folder has all the `words`."""

    name = "projects_find"

    words: Annotated[str, Field(max_length=200)] = ""

    def decide(self, call: Call) -> None:
        """Anybody may ask. Each project is decided as it is listed."""

    async def run(self, call: Call) -> Result:
        return Result(await call.runtime.threads.run(lambda: self._listing(call)))

    def _listing(self, call: Call) -> str:
        org, words = call.org, fold(self.words).split()
        near = {node.key for node in under_grants(org, call.actor)}
        fitting = (
            node
            for node, text in org.nodes.view(_in_listing_order)
            if node.key in near and all(word in text for word in words)
        )
        # Deciding is what takes the time, so it stops at one more than is shown.
        found = list(islice(filter(call.reaches, fitting), MAX_PROJECTS + 1))
        lines = [
            f"{node.key}: {' '.join(node.name.split())} ({node.state}; {_on_offer(call, node)})"
            for node in found[:MAX_PROJECTS]
        ]
        if len(found) > MAX_PROJECTS:
            lines.append("There are more. Narrow it with `words`.")
        return "\n".join(lines) or _NONE_FOUND


def _in_listing_order(nodes: Collection[Node]) -> list[tuple[Node, str]]:
    """Each project, with the text in which words are looked for."""
    projects = [node for node in nodes if node.kind == "project"]
    projects.sort(key=lambda node: (node.state == "open", node.key), reverse=True)
    return [(node, fold(f"{node.title} {node.folder}")) for node in projects]


def _on_offer(call: Call, node: Node) -> str:
    if _may_use(call, node, ReadFile):
        return "rules and files"
    return "rules and the names of files" if _may_use(call, node, ListFiles) else "rules only"


def _may_use(call: Call, node: Node, tool: type[Tool]) -> bool:
    try:
        replace(call, node=node, details={}).require(tool)
    except Refused:
        return False
    return True


class GetRules(AppTool):
    """Gives the rules in force for a project, each with its id and version. Conflicts are settled, so all apply.
    Give `project`, or the `folder` that you work in. With `task`, it adds that type's rules, template and fields.
    """

    name = "rules_get"

    project: Key = ""
    folder: Annotated[
        str, Field(max_length=2_000, description="The full path of a job folder, or of one in it")
    ] = ""
    task: TaskKey = ""

    def decide(self, call: Call) -> None:
        if bool(self.project) == bool(self.folder):
            raise Refused("Give either `project` or `folder`.")
        call.enter(self.project or _owner_of(call.org, self.folder)[0])

    async def run(self, call: Call) -> Result:
        if self.folder:
            await call.runtime.threads.run(lambda: self._require_open(call))
        rules = rules_to_send(call.org, call.place, call.now, call.task(self.task))
        call.details["as_of"] = call.org.revision
        return Result(rules.text.replace(DELIVERING, _HANDING_IN))

    def _require_open(self, call: Call) -> None:
        """Goes there as the file tools would, since only the storage shows another job's folder under a new name."""
        inside = takewhile(lambda name: not is_protected(name), _owner_of(call.org, self.folder)[1])
        try:
            call.runtime.threads.folder(call.org, call.place).names("/".join(inside))
        except Refused as refusal:
            raise Refused(f"I cannot tell whose rules apply there. {refusal}") from None


def _owner_of(org: Org, folder: str) -> tuple[str, Address]:
    """The one project whose folder is in this path, wherever the share is mounted, and the names below that.

    The key is empty if that is in doubt.
    """
    names = address("", folder.replace("\\", "/"))
    where = "/" + "/".join(names) + "/"

    def is_in(root: str, node: Node) -> bool:
        return f"/{'/'.join(address(root, node.folder))}/" in where

    by_name, asking = org.nodes.view(_by_folder_name), org.nodes.view(_asking)
    near = [node for name in set(names) for node in by_name.get(name, ())]
    exact = [node for node in near if (line := org.folder_line(node)) and is_in(line.storage_root, node)]
    # Without its root, only a job number tells a job's folder from any other of the same name.
    found = exact or [node for node in near if is_in("", node) and fold(node.key) in fold(node.folder)]
    if len(found) != 1 or any(_claimed(node, names) for node in asking):
        return "", ()
    (project,), line = found, org.folder_line(found[0])
    assert line  # it has a folder
    own = address(line.storage_root if exact else "", project.folder)
    inside = address("", where.partition(f"/{'/'.join(own)}/")[2])
    if any(walls_of(org).is_stray(line, project.key, name) for name in inside):
        return "", ()
    return project.key, inside


def _by_folder_name(nodes: Collection[Node]) -> dict[str, list[Node]]:
    found: dict[str, list[Node]] = {}
    for node in nodes:
        if node.folder:
            found.setdefault(fold(node.folder).rpartition("/")[2].rstrip(". "), []).append(node)
    return found


def _asking(nodes: Collection[Node]) -> list[Node]:
    return [node for node in nodes if node.watch.asked]


def _claimed(node: Node, names: tuple[str, ...]) -> bool:
    """Whether the path may lie in a place that is shut until this project's lead says whose it is."""
    paths = (address("", place.partition(":")[2]) for place in node.watch.asked)
    return any(f"/{'/'.join(path)}/" in f"/{'/'.join(names)}/" for path in paths)


class ListTasks(AppTool):
    """Lists a project's task types: the firm's standard documents. rules_get gives one's template and fields."""

    name = "tasks_list"

    project: Key

    def decide(self, call: Call) -> None:
        call.enter(self.project)

    async def run(self, call: Call) -> Result:
        lines = [
            f"{task.short_key}: {task.name} ({'has fields' if task.deliverable else 'prose only'})"
            for task in call.task_types()
        ]
        return Result("\n".join(lines) or "It has none. hand_in still takes a memo.")


TOOLS: tuple[type[AppTool], ...] = (
    FindProjects,
    GetRules,
    file_tools.ListFiles,
    file_tools.SearchFiles,
    file_tools.ReadFile,
    file_tools.QueryTables,
    file_tools.ReadDocument,
    ListTasks,
    work_tools.CheckValues,
    work_tools.HandIn,
    work_tools.ProposeRule,
)
