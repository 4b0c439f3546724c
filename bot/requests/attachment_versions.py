"""Tells what was attached to a message from what the platform holds now.

Only a link is kept, and the file behind it can change: Teams replaces one of the same name, and a snippet or a
canvas can be edited. So a file belongs to the last message that attached it, and is compared with what answers read.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from bot.chat.platform import Said
from bot.requests.thread_changes import BEFORE_MESSAGE, Gap
from bot.tool_calls.attachments import Versions
from storage import answers
from storage.answers import FileRead
from storage.database import Transaction
from storage.documents.writers.pictures import is_photo
from storage.requests import Attachment, Request, Turn
from tree.keys import fold


def with_last_copies(
    said: list[Said], request: Request, earlier: list[Turn], paths: Mapping[str, str]
) -> tuple[list[Said], list[Gap]]:
    """Takes each file off all but the last message that has it, and marks those that nothing read when sent."""
    later, asked = {file.id for file in request.attachments}, {turn.request.message for turn in earlier}
    kept, gaps = [], []
    for one in reversed(said):
        own = tuple(file for file in one.files if file.id not in later)
        if again := ", ".join(paths[file.id] for file in one.files if file.id in later):
            text = (
                f"What came with the next message was attached again later as {again}, which may have replaced it. "
                "You can read only the later one. If you need this one too, ask for it under another name."
            )
            gaps.append(Gap(one.at, BEFORE_MESSAGE, text))
        if own and one.id not in asked:
            text = "The next message's files are as they are now, and may have been edited since it was sent."
            gaps.append(Gap(one.at, BEFORE_MESSAGE, text))
        later.update(file.id for file in own)
        kept.append(one._replace(files=own))
    return kept[::-1], gaps


def sent_again(said: list[Said], request: Request, paths: Mapping[str, str]) -> Iterator[Gap]:
    """Marks each file that has an earlier one's name, and so may correct it. Photos share names by chance."""
    last: dict[str, str] = {}
    for at, files in (*((one.at, one.files) for one in said), (request.at, request.attachments)):
        own = [file for file in files if not is_photo(file.name)]
        for file in own:
            if (path := paths[file.id]) != (before := last.get(fold(file.name), path)):
                text = (
                    f"The next message's {path} was sent under the same name as {before}, and may replace it. "
                    "From here on, a person who gives that name most likely means the later one."
                )
                yield Gap(at, BEFORE_MESSAGE, text)
        last.update((fold(file.name), paths[file.id]) for file in own)


def versions_of(
    tx: Transaction, request: Request, earlier: list[Turn], said: list[Said], paths: Mapping[str, str]
) -> dict[str, Versions]:
    """By path, what the thread's answers have read of each attachment."""
    messages = [*said, Said(request.message, request.at, request.asker, "", tuple(request.attachments))]
    last = {file.id: one for one in messages for file in one.files}
    times = Counter(id for one in messages for id in {file.id for file in one.files})
    sent: dict[str, str] = {}
    before: dict[str, set[str]] = {id: set() for id in last}
    for turn in earlier:
        answer = answers.get(tx, request.org, turn.request.id)
        for id, sha256 in answer.record.attached if answer else ():
            if id not in last:
                continue
            if turn.request.message == last[id].id or turn.request.at >= last[id].at:
                sent.setdefault(id, sha256)
            else:
                before[id].add(sha256)
    return {paths[id]: Versions(sent.get(id, ""), frozenset(before[id]), times[id] > 1) for id in last}


def attachments_read(
    attachments: Mapping[str, Attachment], reads: Iterable[FileRead]
) -> tuple[tuple[str, str], ...]:
    """The id and SHA-256 of each attachment that was read."""
    ids = {fold(path): one.id for path, one in attachments.items()}
    return tuple((ids[fold(read.name)], read.sha256) for read in reads if fold(read.name) in ids)


def version_warnings(versions: Mapping[str, Versions], reads: Iterable[FileRead]) -> Iterator[str]:
    paths = {fold(path): path for path in versions}
    for read in reads:
        if path := paths.get(fold(read.name)):
            yield from versions[path].warnings(path, read.sha256)
