"""Reaches a node's storage with the credentials that the node has. Call these outside any transaction."""

from storage.folders.project import ProjectFolder
from storage.folders.scanning import Listing, list_line
from storage.folders.shares import Options
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org


def storage_options(org: Org, node: Node) -> Options | None:
    """The only source of storage credentials. Local and mounted folders need none."""
    return None


def folder_of(org: Org, node: Node) -> ProjectFolder:
    line = org.line_of(node)
    if line is None or node.kind != "project":
        raise Refused(f"Only a project has files, and {node.key} is not one.")
    return ProjectFolder(line, node, storage_options(org, node))


def listing_of(org: Org, line: Node) -> Listing:
    """A root that cannot even be opened counts as offline, so that one line does not stop the others."""
    try:
        return list_line(line, storage_options(org, line))
    except Refused as refusal:
        return Listing("offline", problem=str(refusal))


def scannable(org: Org) -> list[Node]:
    return [line for line in org.children(org.root, "line") if line.storage_root and line.key_pattern]
