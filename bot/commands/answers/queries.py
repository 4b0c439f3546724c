"""An answer's queries on spreadsheets in words: the warnings of its card, and the facts of Why?."""

import re
from collections.abc import Sequence

from bot.messages import Button, Fact, counted, listed, section
from storage.file_paths import shown
from storage.query_runs import QueryRun

MAX_WARNINGS = 5
MAX_SHOWN = 10
MAX_LINE = 400
# Doubts are stored as words. First comes what was not examined, then rows that are lost or shifted, then figures
# that are known to be miscounted, then the rest, and last the mere guesses.
_WEIGHTS = (
    (4, re.compile(r"could not be examined")),
    (3, re.compile(r"Rows may be missing|so the join|shifted the rest|another table starts|no saved result")),
    (
        2,
        re.compile(
            r"only because a|no item of the list|repeat earlier rows|would add together|tell them apart|counts as empty"
        ),
    ),
    (2, re.compile(r"Could it mean|Counted, though|Left out, though")),
    (0, re.compile(r"perhaps a total|the same as above")),
)


def _weight(doubt: str) -> int:
    return next((weight for weight, words in _WEIGHTS if words.search(doubt)), 1)


def query_warnings(runs: Sequence[QueryRun]) -> list[str]:
    """What may make a result wrong. Code says it, so it does not rest on Claude passing it on."""
    said = [f"In {_files(run)}: {doubt}" for run in runs for doubt in run.doubts]
    distinct = sorted(dict.fromkeys(said), key=_weight, reverse=True)
    more = (
        [f"Why? has {counted(len(distinct) - MAX_WARNINGS, 'more doubt')}."]
        if distinct[MAX_WARNINGS:]
        else []
    )
    return distinct[:MAX_WARNINGS] + more


def left_out_line(runs: Sequence[QueryRun]) -> str:
    """The quiet line on what the queries did not count, since code can only guess which rows are totals."""
    said: dict[str, list[str]] = {}
    for run in runs:
        said.setdefault(_files(run), []).extend(run.briefs)
    parts = [f"In {files}: {one}" for files, some in said.items() if (one := "; ".join(dict.fromkeys(some)))]
    read = {(one.sha256, one.sheet) for run in runs for one in run.tables}
    unused = (one for run in runs for one in run.unused if (one.sha256, one.sheet) not in read)
    names = dict.fromkeys(shown(one.sheet or one.path.rpartition("/")[2])[:40] for one in unused)
    line = " · ".join(parts)
    if len(line) > MAX_LINE:
        line = f"{line[:MAX_LINE]}… Why? has the rest"
    others = f"Not queried, with like columns: {listed(list(names), MAX_WARNINGS)}" if names else ""
    return " · ".join(filter(None, (line, others)))


def _files(run: QueryRun) -> str:
    return " or ".join(dict.fromkeys(shown(one.path).rpartition("/")[2][:80] for one in run.tables))


def query_facts(runs: Sequence[QueryRun]) -> list[Fact]:
    facts: list[Fact] = []
    for number, run in list(enumerate(runs, 1))[-MAX_SHOWN:]:
        read = [
            (
                f"In: {one.name}" if one.name else "In",
                f"{counted(one.rows, 'row')} of {one.path}, {one.left_out:,} left out. SHA-256 {one.sha256}",
            )
            for one in run.tables
        ]
        made = f", as {run.file or 'a file'}. SHA-256 {run.file_sha256}" if run.file_sha256 else ""
        notes = [("Check", one) for one in run.doubts] + [("Note", one) for one in run.notes]
        out = ("Out", counted(run.rows, "row") + made)
        facts += section(f"Query {number} of {len(runs)}", [("SQL", run.sql or "Erased"), *read, out, *notes])
    return facts


def download_buttons(answer: str, runs: Sequence[QueryRun]) -> tuple[Button, ...]:
    names = dict.fromkeys(run.file for run in runs if run.file)
    return tuple(Button(f"Download {name}"[:70], "download", {"id": answer, "file": name}) for name in names)
