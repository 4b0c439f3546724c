"""Says what a search did not cover, so that finding nothing is not taken for proof. None of it depends on the words."""

from collections.abc import Iterator, Mapping, Sequence

from storage.search.indexer import Followed
from storage.search.store import Known, Totals
from storage.search.values import Query
from tree.keys import fold

BEHIND = "The search index is behind:"
Gap = tuple[str, str]


def in_detail(
    keys: Sequence[str],
    followed: Mapping[str, Followed],
    faulty: Mapping[str, Mapping[str, Known]],
    query: Query,
) -> Iterator[Gap]:
    """For a few projects, whose folders were listed just now."""
    if unfinished := [key for key in keys if key not in followed or not followed[key].changes.whole]:
        yield "", f"{BEHIND} there was no time to list all the files of {_count(len(unfinished), 'project')}."
    if waiting := sum(one.waiting for one in followed.values()):
        yield "", f"{BEHIND} {_count(waiting, 'new or changed file')} not searched yet."
    top = f"{fold(query.folder)}/" if query.folder else ""
    for key in keys:
        within = f"In {key}: " if len(keys) > 1 else ""
        if key not in followed:
            continue
        changes = followed[key].changes
        yield from (("", within + why) for why in (*changes.unlisted, changes.shut) if why)
        for path, known in sorted(faulty[key].items()):
            # A file that could not be listed just now may have been shut since, so it is not named.
            is_there = known.kind == "accepted" or path in changes.seen
            if is_there and f"{fold(path)}/".startswith(top) and query.kind in ("", known.kind):
                yield "" if within else path, within + known.problem


def in_sum(totals: Totals, projects: int) -> Iterator[Gap]:
    """For many projects, as the index last saw them."""
    if new := projects - totals.listed:
        yield "", f"{BEHIND} {_count(new, 'project')} of {projects:,} not wholly searched yet."
    if totals.waiting:
        yield "", f"{BEHIND} {_count(totals.waiting, 'new or changed file')} not searched yet."
    if totals.late:
        yield "", f"{BEHIND} the latest files of {_count(totals.late, 'project')} may be missing."
    if totals.unlisted:
        yield "", f"{_count(totals.unlisted, 'folder')} could not be listed."
    if totals.unsearched:
        files = _count(totals.unsearched, "file")
        yield "", f"{files} could not be wholly searched. A search of one project names them."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
