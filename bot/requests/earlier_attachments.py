"""Chooses the attachments that Claude gets only a description of, and opens again if it needs them.

After a pause the whole thread is written to the prompt cache again, and large attachments are most of it.
"""

import asyncio
from collections.abc import Mapping

from bot.messages import counted
from bot.prompt.cache_breakpoints import SHORT
from bot.prompt.warm_threads import SentThread
from bot.requests.thread_changes import is_shown
from bot.tool_calls.attachments import MAX_ATTACHMENTS, Described
from bot.tool_calls.executor import ToolExecutor
from bot.tool_calls.together import MAX_AT_ONCE, Call, run_call
from bot.tools.files import ReadFile
from storage import answers, orgs, requests
from storage.database import Transaction
from storage.requests import Attachment, Request
from tree.keys import fold
from tree.org import Org
from tree.times import Instant

# Below this, the call that opens a file again costs about what leaving it out saves.
LARGE_CHARACTERS = 4_000


async def to_describe(executor: ToolExecutor, warm: SentThread | None, now: Instant) -> dict[str, Described]:
    """By path, the large files that an earlier answer was given, unchanged, and that Claude may open unasked.

    A warm thread keeps the choice that it was cached with. Work of a task type or for a reviewer gets every file,
    since a row that is left out of a document does more harm than the saving is worth.
    """
    request = executor.request
    if not executor.attachments or request.task or request.revises or executor.journal.web == "alone":
        return {}
    attached = executor.workspace.files.attached
    paths = [path for path in list(attached)[-MAX_ATTACHMENTS:] if attached[path] not in request.attachments]
    if not paths or (warm and not warm.described):
        return {}
    org, seen = await executor.db.read(
        lambda tx: (
            orgs.load(tx, request.org),
            warm.described if warm else _seen_before(tx, request, attached, now),
        )
    )
    if not executor.by_policy(org, ReadFile):
        return {}
    paths = [path for path in paths if path in seen and (warm or not _is_named(attached[path], request))]
    found: dict[str, Described] = {}
    for start in range(0, len(paths), MAX_AT_ONCE):
        some = paths[start : start + MAX_AT_ONCE]
        for one in await asyncio.gather(*(_described(executor, org, path, seen[path]) for path in some)):
            found.update(one)
    return found


def _seen_before(
    tx: Transaction, request: Request, attached: Mapping[str, Attachment], now: Instant
) -> Mapping[str, str]:
    """By its path now, each attachment's SHA-256 as answers read it. Nothing if it may be cached elsewhere."""
    turns = requests.thread(tx, request.channel, request.thread)
    found = (answers.get(tx, request.org, turn.request.id) for turn in turns if is_shown(turn))
    earlier = [one for one in found if one and one.node == request.node and not one.record.dry_run]
    if any(now - one.at < SHORT for one in earlier):
        return {}
    given = {read.sha256 for one in earlier for read in one.record.files if read.pages}
    by_id = {id: sha256 for one in earlier for id, sha256 in one.record.attached if sha256 in given}
    return {path: by_id[file.id] for path, file in attached.items() if file.id in by_id}


def _is_named(file: Attachment, request: Request) -> bool:
    return fold(file.name) in fold(request.text)


async def _described(executor: ToolExecutor, org: Org, path: str, sha256: str) -> dict[str, Described]:
    """Reads the file apart from the answer's record, since Claude is given none of its words."""
    workspace = executor.workspace.apart(org)
    result, failed = await run_call(executor.runtime.threads, workspace, Call(ReadFile, {"path": path}))
    if failed or not (result.media or workspace.files.characters > LARGE_CHARACTERS):
        return {}
    [read] = workspace.read
    size = counted(read.page_count, "page") + (", with pictures" if result.media else "")
    text = (
        f"{path} ({size}) is left out here, but is still attached. You were given it earlier, and your "
        f"answers hold only part of it. Open it with {ReadFile.wire_name()} before you answer anything that "
        "it may bear on, unless you see it below."
    )
    return {path: Described(sha256, text)} if read.sha256 == sha256 else {}
