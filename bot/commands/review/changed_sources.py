"""Looks again at the messages and files that an answer or a document rests on."""

from hashlib import sha256
from typing import NamedTuple

from bot.commands.context import Context
from bot.commands.slow import Heard
from storage import answers, audit, deliverables, requests
from storage.answers import Answer
from storage.attachment_names import ATTACHED
from storage.deliverables import Deliverable
from storage.file_paths import shown
from storage.folders.for_node import SecretOf, folder_of
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org


class Sources(NamedTuple):
    """What Claude read, as it was then."""

    salt: str
    messages: dict[str, str]  # digests, by id
    files: dict[tuple[str, str], str]  # hashes, by the key of another project, if any, and the path there

    def edited(self, heard: Heard | None) -> frozenset[str]:
        """The ids of the messages that were edited or deleted.

        A platform reports no edit of a message that does not mention the bot, and an event can be lost.
        """
        if heard is None:
            return frozenset()
        now = {one.id: audit.digest(self.salt, one.words) for one in heard.remarks}
        return frozenset(
            id for id, then in self.messages.items() if (now[id] != then if id in now else heard.whole)
        )

    def changed_files(self, org: Org, node: Node, secret_of: SecretOf) -> tuple[str, ...]:
        """A warning for each file that differs or is out of reach. The hash makes a further change a new one."""
        warnings = []
        for (other, path), then in self.files.items():
            name = f"{other}: {shown(path)}" if other else shown(path)
            try:
                folder = folder_of(org, org.nodes[other] if other else node, secret_of)
                now = sha256(folder.read(path).data).hexdigest()
            except Refused:
                warnings.append(f"{name}, which Claude read, is gone or cannot be read now.")
                continue
            if now != then:
                warnings.append(
                    f"{name} has changed since Claude read it (SHA-256 now {now[:12]}), "
                    "so compare the values with it again."
                )
        return tuple(warnings)


def files_read(answer: Answer) -> dict[tuple[str, str], str]:
    found = {}
    for one in answer.record.files:
        key, _, path = one.name.partition(": ")
        if not one.name.startswith(ATTACHED):
            found[(key, path) if key in answer.record.drew_on else ("", one.name)] = one.sha256
    return found


def sources_of(ctx: Context, deliverable: Deliverable) -> Sources:
    """Each source as Claude last read it. A revision that reads nothing still rests on the earlier ones' sources."""
    lineage = list(deliverables.lineage(ctx.tx, deliverable))
    files: dict[tuple[str, str], str] = {}
    for answer in filter(None, (answers.get(ctx.tx, one.org, one.id) for one in reversed(lineage))):
        files |= files_read(answer)
    read = next((one for one in lineage if one.body.sources), None)
    request = read and requests.get(ctx.tx, read.id)
    return (
        Sources(request.salt, dict(read.body.sources), files) if read and request else Sources("", {}, files)
    )
