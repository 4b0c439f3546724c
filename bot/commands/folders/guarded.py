"""Says which projects' folders are guarded, so that renumbering or dragging one sheds nothing."""

from dataclasses import replace

from bot.commands.context import Context
from storage.records import retention
from storage.records.retention import Hold, Retention
from tree.nodes import Node, Policy
from tree.org import Org
from tree.policy import keeps_files_back


def guards_of(org: Org, project: Node, kept: set[str], denied: set[str]) -> tuple[str, ...]:
    """The keys of the nodes whose guards a project's folder could shed.

    `kept` have a hold or a period, and `denied` a live deny.

    Every guard on the project counts. Of a group's or a line's, only those that keep the files from somebody do,
    since the others would put marks in every folder of the firm. The org's cannot be shed.
    """
    own = project.restricted or project.paused or project.policy != Policy() or project.key in kept
    return tuple(
        node.key
        for node in org.path(project)[1:]
        if (own and node.key == project.key) or keeps_files_back(node.policy) or node.key in denied
    )


def record_guards(ctx: Context) -> None:
    """Notes the guards on each project, since folders are read where no clock or database is at hand."""
    org = ctx.org
    projects = [node for node in org.nodes if node.folder]
    if not projects:
        return
    kept = {hold.node for hold in retention.of_kind(ctx.tx, org.key, Hold).values()}
    kept.update(retention.of_kind(ctx.tx, org.key, Retention))
    denied = {grant.home for grant in org.grants if grant.role == "deny" and grant.live(ctx.now)}
    changed = [
        replace(project, watch=replace(project.watch, guards=guards))
        for project in projects
        if (guards := guards_of(org, project, kept, denied)) != project.watch.guards
    ]
    if changed:
        ctx.org = org.put(*changed)
