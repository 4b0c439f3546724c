"""A search's results in words, the same for Claude and for `search`."""

from storage.passages import Passage
from storage.search import accepted
from storage.search.values import HITS, Hit, Results
from tree.times import UTC, day_of, minute_of

GAPS_LISTED = 10


def passages_of(results: Results, own: str = "", zone: str = UTC) -> list[Passage]:
    """What Claude may cite. `own` is the key of the request's project, which a passage does not name."""
    passages = []
    for hit in results.hits:
        project = "" if hit.project == own else hit.project
        saved = f"Last saved {day_of(hit.modified, zone)}." if hit.modified else ""
        note = f"{saved} {hit.caution}".strip()
        for at, text in enumerate(hit.passages):
            about = hit.sha256, hit.where, "" if at or not note else f"[{note}]", hit.seen
            passages.append(Passage(project, hit.path, hit.page, text, *about))
    return passages


def remarks(results: Results, zone: str, own: str = "") -> str:
    """All that Claude is told besides the passages."""
    answers = [accepted.NAMED + hit.path for hit in results.hits if hit.kind == "accepted"]
    names = [label(hit, zone, own) for hit in results.hits if not hit.passages]
    lines = [*answers, summary(results, zone), *names, *(f"Not searched: {why}" for why in gaps(results))]
    if not results.hits:
        lines.append("Search matches words, not meanings. Try others that the document might use.")
    return "\n".join(f"[{line}]" for line in lines)


def summary(results: Results, zone: str) -> str:
    files = "1 file" if results.files == 1 else f"{results.files:,} files"
    found = (
        f"The best {HITS} pages" if len(results.hits) == HITS else f"{len(results.hits) or 'Nothing'} found"
    )
    return f"{found} in {files}" + (
        f" as listed since {minute_of(results.as_of, zone)}" if results.as_of else ""
    )


def label(hit: Hit, zone: str, own: str = "") -> str:
    name = hit.path if hit.project in ("", own) else f"{hit.project}: {hit.path}"
    where = hit.where if hit.passages else "only its name matches"
    facts = (
        "" if where == f"PDF page {hit.page}" else where,
        day_of(hit.modified, zone) if hit.modified else "",
    )
    about = ", ".join(filter(None, facts))
    return name + (f", page {hit.page}" if hit.passages else "") + (f" ({about})" if about else "")


def gaps(results: Results) -> list[str]:
    every = list(dict.fromkeys(why for _, why in results.gaps))
    return every[:GAPS_LISTED] + ([f"{len(every) - GAPS_LISTED:,} more."] if every[GAPS_LISTED:] else [])
