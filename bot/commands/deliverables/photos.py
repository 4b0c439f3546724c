"""Fetches the photos that a document's fields name, from its thread, its folder or its last draft."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from bot.commands.context import Context
from bot.commands.slow import SlowContext
from storage import attachment_names, file_limits, requests
from storage.attachment_names import ATTACHED
from storage.deliverables import Deliverable
from storage.documents.writers.pictures import MAX_PHOTOS, Photos, fit_to_send, key_of, named_photos
from storage.requests import Attachment
from tree.deliverables.differences import with_photos_named
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.spec import Spec
from tree.deliverables.values import Fields
from tree.errors import Refused
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org


class PhotoSources(NamedTuple):
    channel: str = ""
    attachments: tuple[tuple[str, Attachment], ...] = ()  # by path, oldest first
    # For Claude, the files that it has opened. So a photo is under policy and in the log, as any reading is.
    opened: frozenset[str] | None = None
    made: tuple[tuple[str, bytes], ...] = ()  # the charts that came with the answer, by name

    @classmethod
    def of_caller(
        cls, ctx: Context, node: Node, earlier: Deliverable | None, sent: str = ""
    ) -> "PhotoSources":
        """The files of the document's thread, or else of the caller's. It gives a path to any that has none.

        `sent` is the id of the caller's own mention that began the command, since a button may have no thread.
        """
        mention = requests.get(ctx.tx, sent) if sent else None
        if mention and not (mention.org == ctx.org.key and not mention.node and ctx.is_me(mention.asker)):
            mention = None
        request = requests.get(ctx.tx, earlier.id) if earlier else None
        place = request if request and request.thread else mention or ctx.caller
        if not place.thread:
            return cls()
        asked = [turn.request for turn in requests.thread(ctx.tx, place.channel, place.thread)]
        theirs = [one for one in asked if one.node == node.key and (not one.direct or ctx.is_me(one.asker))]
        theirs += [mention] if mention else []
        files = [file for one in theirs for file in attachment_names.sent_with(one)]
        named = attachment_names.give(ctx.tx, place.channel, place.thread, files).values()
        ids = {one.id for one in theirs}
        return cls(
            place.channel, tuple((one.path, one.sent.file) for one in named if one.sent.request in ids)
        )

    def meant_by(self, name: str) -> list[str]:
        """The paths of the attachments that a name may mean. Claude is shown only their paths, so it has one."""
        if fold(name) in (self.opened or ()) and not fold(name).startswith(ATTACHED):
            return []  # it opened the folder's file of that name
        return [
            path
            for path, one in self.attachments
            if fold(path) in (fold(name), fold(ATTACHED + name))
            or (self.opened is None and fold(one.name) == fold(name))
        ]

    def in_full(self, spec: Spec, evaluation: Evaluation, kept: Collection[str]) -> Evaluation:
        """The values with each attachment's whole path, so that a later file of its name cannot be taken for it.

        `kept` are the paths in the last draft, which go on meaning its pictures.
        """
        names = {name for _, name in named_photos(spec, evaluation.values)} - {*kept, *dict(self.made)}
        had = {fold(path): path for path in kept}
        paths = {}
        for name in names:
            if len(meant := self.meant_by(name)) == 1:
                paths[name] = meant[0]
            elif not meant and fold(name) in had:
                paths[name] = had[fold(name)]
        return replace(
            evaluation,
            fields=with_photos_named(spec.fields, evaluation.fields, paths),
            values=with_photos_named(spec.fields, evaluation.values, paths),
        )

    def read(self, slow_ctx: SlowContext, org: Org, node: Node, path: str) -> tuple[str, bytes]:
        if made := dict(self.made).get(path):
            return path, made
        if len(meant := self.meant_by(path)) > 1:
            raise Refused(
                f"{len(meant)} photos are called {path}.",
                f"Give {meant[-1]} for the newest, or {' or '.join(meant[:-1])}.",
            )
        if self.opened is not None and fold(path) not in self.opened:
            raise Refused(f"Claude named {path}, but did not open it.")
        if file := dict(self.attachments).get(path):
            return path, slow_ctx.download(self.channel, file, file_limits.MAX_FILE_BYTES)
        if fold(path).startswith(ATTACHED):
            raise Refused(f"I cannot find {path}.", "Attach it to a mention in the document's thread.")
        return slow_ctx.folder(org, node).read(path)


def gathered(
    slow_ctx: SlowContext,
    org: Org,
    node: Node,
    spec: Spec,
    values: Fields,
    sources: PhotoSources,
    kept: Photos,
) -> Photos:
    """Each photo that the values name, fit to send. `kept` are those of the last draft. It blocks.

    A path keeps the picture that it had, whatever has become of its file. Only a chart is made again.
    """
    labels = {path: one.label for one, path in named_photos(spec, values)}
    if len(labels) > MAX_PHOTOS:
        raise Refused(f"It has {len(labels)} photos, and a document takes {MAX_PHOTOS}.", "Make two.")
    found = {}
    for path, label in labels.items():
        if (key := key_of(path)) in kept and path not in dict(sources.made):
            found[key] = kept[key]
            continue
        try:
            found[key] = fit_to_send(*sources.read(slow_ctx, org, node, path))
        except Refused as refusal:
            raise Refused(f"{label}: {refusal.cause}", refusal.remedy) from None
    return found


def not_replaced(path: str) -> str:
    return (
        f"{path} has changed in the folder, and the document keeps the picture that it had. "
        "To use the new one, attach it or save it under another name."
    )


def changed_in_folder(
    slow_ctx: SlowContext, org: Org, node: Node, sources: PhotoSources, paths: Collection[str], photos: Photos
) -> Iterator[str]:
    """Warns of each of these photos that Claude opened again, and found to be another picture. It blocks."""
    for path in paths:
        if fold(path) in (sources.opened or ()) and not fold(path).startswith(ATTACHED):
            with suppress(Refused):  # the picture outlives its file
                if fit_to_send(*sources.read(slow_ctx, org, node, path)) != photos[key_of(path)]:
                    yield not_replaced(path)


def digests(spec: Spec, values: Fields, photos: Photos) -> tuple[tuple[str, str], ...]:
    """Each photo's path, and the SHA-256 of its picture."""
    paths = dict.fromkeys(path for _, path in named_photos(spec, values))
    return tuple((path, sha256(photos[key_of(path)]).hexdigest()) for path in paths)
