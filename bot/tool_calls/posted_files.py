"""The files that were posted under a thread's answers, by the paths at which Claude can open them again."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.tools.file_access import POSTED
from storage import answer_files, answers, blobs, requests
from storage.database import Transaction
from storage.requests import Request
from tree.errors import Refused
from tree.keys import fold
from tree.times import Instant


class Posted(NamedTuple):
    answer: str
    path: str  # it has the turn's number, since answers and people's attachments may share a name
    sha256: str
    at: Instant  # of the question


def posted_before(tx: Transaction, request: Request) -> Iterator[Posted]:
    """Those of the answers that Claude is shown: the earlier ones about the same project that were not withheld."""
    for number, turn in enumerate(requests.thread(tx, request.channel, request.thread), 1):
        one = turn.request
        if turn.answer and one.at <= request.at and one.node == request.node and one.state != "withheld":
            for name, digest in answer_files.of(tx, one.id).items():
                yield Posted(one.id, f"{POSTED}{number}/{name}", digest, one.at)


def read_posted(tx: Transaction, request: Request, path: str) -> tuple[str, bytes]:
    for one in posted_before(tx, request):
        if fold(one.path) == fold(path):
            return one.path, blobs.get(tx, request.org, one.sha256)
    raise Refused(f"{path} is not a file that you posted in this thread.", "Make it again from its source.")


def doubts_of_posted(tx: Transaction, request: Request, sha256: str) -> list[str]:
    """The doubts of the query that made a posted file. Its tidy rows no longer show them."""
    made = {one.answer for one in posted_before(tx, request) if one.sha256 == sha256}
    found = (answers.get(tx, request.org, id) for id in sorted(made))
    runs = (run for answer in found if answer for run in answer.record.queries)
    return [doubt for run in runs if run.file_sha256 == sha256 for doubt in run.doubts]
