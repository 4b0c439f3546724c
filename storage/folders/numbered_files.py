"""Finds the files whose numbers a new document must not take, wherever in the project's folder they lie."""

from storage import file_limits
from storage.folders.changes import changes_in
from storage.folders.for_node import SecretOf, folder_of, listing_of
from storage.folders.project import ProjectFolder
from tree.errors import Refused
from tree.folder_layouts import layout_of
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org


def paths_in(org: Org, node: Node, home: str, secret_of: SecretOf) -> list[str]:
    """The paths of what the project holds. `home` is the folder in which the document is to be filed.

    Refuses if that cannot be known: an error is not an empty folder.
    """
    line = org.folder_line(node)
    if line is None or not line.storage_root or node.kind != "project":
        return []
    if node.folder:
        return _walked(folder_of(org, node, secret_of), home)
    if line.key_pattern:
        listing, layout = listing_of(org, line, secret_of), layout_of(line.key_pattern)
        if listing.status == "offline":
            raise Refused(listing.problem)
        jobs = {path: layout.job_at(path) for path in listing.jobs}
        numbered = {path for path, job in jobs.items() if job and fold(job.key) == fold(node.key)}
        if numbered - {project.folder for project in org.stored_in(line)}:
            raise Refused(
                f"A folder has the number {node.key}, but is not linked to that project yet.",
                "A lead can run `scan`, which links it or says why not.",
            )
        if numbered:
            raise Refused(
                f"{node.key} has no folder: the one with its number is another project's.",
                f"A lead can make a new job folder with the number {node.key}, and then run `scan`.",
            )
    return []


def _walked(folder: ProjectFolder, home: str) -> list[str]:
    """A folder that will not list may be `home` under a new name, so it matters unless `home` is there."""
    at_home = folder.names(home)  # listed afresh, since a feed of changes lags
    counter = iter(range(file_limits.MAX_WATCHED_FOLDERS))
    rest = changes_in(folder, {}, stop=lambda: next(counter, None) is None)
    if (rest.unlisted or not rest.whole) and not at_home:
        try:
            folder.find(home)
        except Refused:
            raise Refused(
                rest.unlisted[0] if rest.unlisted else "The project has too many folders to look through.",
                f"If it holds no earlier documents, make the folder {home}.",
            ) from None
    return [*(f"{home}/{name}".lstrip("/") for name in at_home), *(found.path for found in rest.changed)]
