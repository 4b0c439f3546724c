"""Looks again at the messages and files that an answer or a document rests on."""

from hashlib import sha256
from typing import NamedTuple

from bot.commands.context import Context
from bot.commands.review.changed_attachments import Read, attachments_read, has_changed
from bot.commands.slow import Heard, Remark
from storage import answers, audit, deliverables, requests
from storage.answers import Answer
from storage.attachment_names import ATTACHED
from storage.deliverables import Deliverable
from storage.file_paths import shown
from storage.folders.for_node import SecretOf, folder_of
from storage.requests import heading_id
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org


class Sources(NamedTuple):
    """What Claude read, as it was then."""

    salt: str
    digests: dict[str, str]  # of the messages' words and headings, by id
    files: dict[tuple[str, str], str]  # hashes, by the key of another project, if any, and the path there
    attachments: dict[str, Read]  # those that can change, by id

    @property
    def messages(self) -> set[str]:
        return self.digests.keys() - {heading_id(id) for id in self.digests}

    def edited(self, heard: Heard | None) -> frozenset[str]:
        """The ids of the messages that were edited or deleted.

        A platform reports no edit of a message that does not mention the bot, and an event can be lost.
        """
        if heard is None:
            return frozenset()
        now = {one.id: one for one in heard.remarks}
        return frozenset(id for id in self.messages if (self._differs(now[id]) if id in now else heard.whole))

    def _differs(self, now: Remark) -> bool:
        parts = (now.id, now.words), (heading_id(now.id), now.heading)
        return any(
            self.digests[id] != audit.digest(self.salt, text) for id, text in parts if id in self.digests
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
                warnings.append(has_changed(name, now))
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
    attached: dict[str, Read] = {}
    for revision in reversed(lineage):
        if revision.body.sources:
            attached = {id: one._replace(earlier=True) for id, one in attached.items()}
        if answer := answers.get(ctx.tx, revision.org, revision.id):
            files |= files_read(answer)
            attached |= attachments_read(ctx, answer)
    read = next((one for one in lineage if one.body.sources), None)
    request = read and requests.get(ctx.tx, read.id)
    if read and request:
        return Sources(request.salt, dict(read.body.sources), files, attached)
    return Sources("", {}, files, attached)
