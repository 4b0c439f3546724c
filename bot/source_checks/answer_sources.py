"""Checks the sources of one answer. One that cites and names no file costs nothing."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from bot.source_checks.named_sources import misquoted, named_in, never_read, scans_named
from bot.source_checks.quotations import quotations
from bot.tools import catalogue
from bot.tools.search_results import Citation
from storage import answers, requests
from storage.answers import FileRead
from storage.database import Transaction
from storage.passages import Quotation
from storage.requests import Request
from storage.tool_journal import Step
from storage.writer import AsyncDatabase
from tree.rules import Rule


class Sources(NamedTuple):
    quotations: tuple[Quotation, ...] = ()
    warnings: tuple[str, ...] = ()


class Written(NamedTuple):
    """Claude's own words, and all that it had before it."""

    text: str
    citations: Sequence[Citation]
    steps: Sequence[Step]
    files: Sequence[FileRead]
    messages: Sequence[str]
    rules: Sequence[Rule]


async def checked_sources(
    db: AsyncDatabase,
    in_thread: Callable[[Callable[[], Any]], Awaitable[Any]],
    request: Request,
    written: Written,
) -> Sources:
    given = [one for step in written.steps for one in step.passages]
    named = list(named_in(written.text))
    if not (given or named or written.citations):
        return Sources()
    earlier = await db.read(lambda tx: read_earlier(tx, request)) if named else []
    rules = [f"{rule.title} {rule.text}" for rule in written.rules]
    made = [step.query.file for step in written.steps if step.query]
    outside = [step.result for step in written.steps if not catalogue.named(step.tool)]

    def check() -> Sources:
        worked_out = [step.result for step in written.steps if step.tool == "calculate"]
        said = [*written.messages, *rules, *outside, *worked_out]
        found = quotations(written.text, written.citations, given, said)
        flagged = {one.text for one in found if one.standing == "unconfirmed"}
        found += [one for one in misquoted(named, given, said) if one.text not in flagged]
        listed = {(one.name, one.page) for one in found if one.standing == "seen"}
        found += [one for one in scans_named(named, given) if (one.name, one.page) not in listed]
        found += _also_queried(found, written.steps)
        unread = never_read(named, given, [*written.files, *earlier], [*rules, *outside, *made])
        return Sources(tuple(found), tuple(unread))

    sources: Sources = await in_thread(check)
    return sources


def _also_queried(found: Sequence[Quotation], steps: Sequence[Step]) -> list[Quotation]:
    """A query's rows are cited under its first file, but they rest on all that it read."""
    cited = {(one.name, one.where) for one in found if one.standing == "checked"}
    others = (
        Quotation(one.name, 0, "checked", sha256=one.sha256, where=step.passages[0].where)
        for step in steps
        if step.query and step.passages and (step.passages[0].name, step.passages[0].where) in cited
        for one in step.passages[1:]
    )
    return list(dict.fromkeys(others))


def read_earlier(tx: Transaction, request: Request) -> list[FileRead]:
    """What Claude read, cited or made for the thread's earlier answers, which a follow-up may go on naming."""
    turns = requests.thread(tx, request.channel, request.thread)
    found = (answers.get(tx, request.org, turn.request.id) for turn in turns if turn.answer is not None)
    reads: list[FileRead] = []
    for record in (answer.record for answer in found if answer):
        cited = (one for one in record.quotations if one.standing in ("checked", "seen"))
        reads += [FileRead(run.file, run.file_sha256) for run in record.queries if run.file]
        reads += [*record.files, *(FileRead(one.name, one.sha256, pages=(one.page,)) for one in cited)]
    return reads
