"""Makes a deliverable's next revision: decide in one transaction, write the file outside, keep it in another."""

from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from bot.commands.answers.cards import view
from bot.commands.answers.outdated import changes_under, refresh_warnings
from bot.commands.answers.review_events import add_event, refresh_cards
from bot.commands.answers.review_routing import piece_of, send, signer_named
from bot.commands.context import Context
from bot.commands.deliverables.blank_results import printed_blanks
from bot.commands.deliverables.file_edits import Edits, edits_of, lines_of
from bot.commands.deliverables.photos import PhotoSources, changed_in_folder, digests, gathered, not_replaced
from bot.commands.deliverables.typed_edits import Typed, typed_and_dropped, typed_in
from bot.commands.slow import SlowContext
from storage import audit, blobs, deliverables, document_numbers, requests, reviews
from storage.database import Transaction
from storage.deliverables import Body, Deliverable, Filing
from storage.documents.writers import markdown, word_isolated
from storage.documents.writers.content import (
    ACCEPTED,
    PHOTOS,
    Cover,
    as_read,
    content,
    dated,
    for_template,
    formatted,
)
from storage.documents.writers.own_words import locale_of
from storage.documents.writers.pictures import Photos, photos_in
from storage.documents.writers.stamp import sign_off
from storage.folders.for_node import SecretOf
from storage.folders.numbered_files import paths_in
from tree.compiler import compile_rules
from tree.deliverables import numbering
from tree.deliverables.carried_values import differences_across
from tree.deliverables.differences import by_picture
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.needed_steps import needed_steps, rulings, steps_left
from tree.deliverables.paper import on_letterhead
from tree.deliverables.spec import Spec
from tree.deliverables.values import Fields
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.review import Kind
from tree.review_steps import Step
from tree.times import Instant, day_of

AFRESH = "Made afresh, in place of a submitted file"
CONFIRMED = "Questioned, and confirmed as right: "


class RevisionPlan(NamedTuple):
    org: Org
    node: Node
    task: Node
    spec: Spec
    evaluation: Evaluation | None  # none for a file that a person submits
    author: str
    at: Instant
    previous: Deliverable | None
    highest: int = 0  # the highest number that was given or seen in its series
    begun: Deliverable | None = None  # the try, which made no document, whose values it starts from
    rivals: tuple[Deliverable, ...] = ()  # documents that it may be a correction of: the person is asked
    returner: str = ""  # whose return Claude is answering. The author then did nothing
    basis: Deliverable | None = None  # the last revision before it that has values
    basis_spec: Spec | None = None
    issued: tuple[Deliverable, Spec] | None = None  # the last one accepted, if others have come since
    edits: Edits = Edits()
    by_claude: bool = False
    typed: tuple[Typed, ...] = ()  # people's edits of values, unless it starts from a form that showed them
    photo_sources: PhotoSources = PhotoSources()
    basis_draft: bytes = b""  # if it may hold photos to use again
    reviewer: str = ""  # whom its preparer names for the first step

    @property
    def series(self) -> str:
        return (
            self.previous.series if self.previous else self.spec.naming.replace("{task}", self.task.short_key)
        )

    @property
    def turn(self) -> tuple[str, ...]:
        """A key shared by plans that would take the same number, so that they run one at a time."""
        return self.org.key, self.node.key, numbering.name_of(self.series)

    def placed(self, tx: Transaction) -> "RevisionPlan":
        """Returns the plan with the latest revision, or the highest number, as now stored."""
        if self.evaluation:
            self = self._replace(spec=on_letterhead(self.spec, self.org, self.node))
        if self.previous:
            previous = deliverables.newest(tx, self.previous)
            basis = deliverables.basis(tx, previous)
            then = deliverables.spec_of(tx, basis)
            typed = typed_in(tx, previous) if self.by_claude or self.begun else ()
            has_photos = any(one.type == "photo" for one in then.by_name().values())
            draft = deliverables.filings_of(tx, basis.id).get("draft") if has_photos else None
            return self._replace(
                previous=previous,
                basis=basis,
                basis_spec=then,
                issued=_issued_before(tx, previous),
                edits=edits_of(tx, previous),
                typed=typed,
                basis_draft=blobs.get(tx, draft.org, draft.sha256) if draft else b"",
            )
        return self._replace(highest=document_numbers.highest(tx, self.org.key, self.node.key, self.series))

    def stands(self, tx: Transaction) -> bool:
        """False if another revision took its place while the file was being written."""
        now = self.placed(tx)
        return (
            now.previous.id == self.previous.id
            if now.previous and self.previous
            else now.highest == self.highest
        )


def _issued_before(tx: Transaction, previous: Deliverable) -> tuple[Deliverable, Spec] | None:
    signed = {event.answer for event in reviews.life(tx, previous.id) if event.kind == "signed"}
    issued = next((one for one in deliverables.lineage(tx, previous) if one.id in signed), previous)
    return None if issued.id == previous.id else (issued, deliverables.spec_of(tx, issued))


class RenderedRevision(NamedTuple):
    body: Body
    number: int = 0  # none, and no file, if it is not sound
    data: bytes = b""
    extension: str = ""
    warning: str = ""  # about rules and checks that have changed since its values were judged
    dropped: tuple[str, ...] = ()  # warnings of people's edits that it is made without


def read_back(spec: Spec, evaluation: Evaluation) -> str:
    """The values used, and what code made of them."""
    fields = [one for one in spec.fields if not one.reviewer]
    if evaluation.sound:  # otherwise a value may be as it was typed
        with suppress(Refused):  # an unknown locale, which making the document reports
            evaluation = replace(evaluation, values=formatted(spec, evaluation, {}, exact=True))
    parts = list(markdown.body(fields, content(spec, evaluation, Cover(), {})))
    parts += map(markdown.escaped, evaluation.unapplied)
    if evaluation.doubts:
        ask = "Correct them, or say that they are right: reply here with a mention, or press Fill in."
        doubts = "\n".join(f"- {markdown.escaped(doubt)}" for doubt in evaluation.doubts)
        parts += ["**No document yet. These look like slips:**", doubts, ask]
    return "\n\n".join(parts)


def passed_over(evaluation: Evaluation | None) -> tuple[str, ...]:
    """The doubts that a person confirmed, as a caveat for the reviewer's card and the record."""
    return (CONFIRMED + " ".join(evaluation.confirmed),) if evaluation and evaluation.confirmed else ()


def produce(slow_ctx: SlowContext, order: RevisionPlan) -> RenderedRevision:
    """Numbers the document and writes its file. It lists a folder and fills a template, so it blocks."""
    evaluation, previous = order.evaluation, order.previous
    assert evaluation
    if not evaluation.sound:
        return RenderedRevision(described(order, ""))
    in_last = dict(order.basis.body.pictures) if order.basis else {}
    evaluation = order.photo_sources.in_full(order.spec, evaluation, in_last)
    order = order._replace(evaluation=evaluation)
    if order.rivals:
        ways = [(f"Correct {one.body.cover.number}", one.id) for one in order.rivals]
        question = "Is this a new document, or a correction of one above?"
        return _unmade(order, question, ("New document", ""), *ways)
    try:
        number, stem = (
            (previous.number, previous.body.stem)
            if previous
            else _numbered(order, evaluation, slow_ctx.secret_of)
        )
    except Refused as refusal:
        return _unmade(order, f"I cannot tell which number is next. {refusal}", ("Try again", ""))
    spec, kept = order.spec, photos_in(order.basis_draft)
    try:
        photos = gathered(slow_ctx, order.org, order.node, spec, evaluation.values, order.photo_sources, kept)
        pictures = digests(spec, evaluation.values, photos)
        body = replace(described(order, stem, _changes(order, evaluation, dict(pictures))), pictures=pictures)
        data = laid_out(spec, evaluation, body.cover, {}, photos)
    except Refused as refusal:
        return _unmade(order, str(refusal))

    def reads(values: Evaluation) -> object:
        return lines_of(slow_ctx, f"draft.{spec.extension}", laid_out(spec, values, body.cover, {}, photos))

    rules = compile_rules(order.org, order.node, order.at, order.task)
    body = replace(body, blanks=tuple(printed_blanks(spec, evaluation, rules, reads)))
    dropped = (*order.edits.unsettled, *order.edits.dropped(slow_ctx, order.org, order.node, data))
    dropped += tuple(typed_and_dropped(order.typed, order.spec, evaluation.fields, body.cover.revision))
    still = [path for path, _ in pictures if path in in_last]
    settled = {not_replaced(path) for path in in_last if path not in still}
    dropped += tuple(changed_in_folder(slow_ctx, order.org, order.node, order.photo_sources, still, photos))
    dropped = tuple(one for one in dict.fromkeys(dropped) if one not in settled)
    return RenderedRevision(body, number, data, spec.extension, dropped=dropped)


def _changes(order: RevisionPlan, evaluation: Evaluation, pictures: dict[str, str]) -> list[str]:
    """Against the revision that was issued, which is what its readers hold, and against the one before."""
    if not order.previous:
        return []

    def since(body: Body, spec: Spec) -> list[str]:
        if not body.evaluation:
            return [AFRESH]
        then, now = spec.fields, order.spec.fields
        old = by_picture(then, body.evaluation.values, dict(body.pictures), pictures)
        new = by_picture(now, evaluation.values, pictures, pictures)
        return differences_across(then, now, old, new) or ["No value changed"]

    basis = (order.basis or order.previous).body
    changes = since(basis, order.basis_spec or order.spec)
    if basis.evaluation and not order.previous.body.evaluation:
        changes = [f"{AFRESH}. Its values are compared with revision {basis.cover.revision}'s", *changes]
    if not order.issued:
        return changes
    issued, spec = order.issued
    return [
        *(f"Since issued revision {issued.body.cover.revision}: {one}" for one in since(issued.body, spec)),
        *(f"Since revision {order.previous.body.cover.revision}: {one}" for one in changes),
    ]


def _unmade(order: RevisionPlan, problem: str, *choices: tuple[str, str]) -> RenderedRevision:
    """A revision with no file. Its values are kept, since somebody has typed them or paid for them."""
    return RenderedRevision(replace(described(order, ""), problem=problem, choices=choices))


def described(order: RevisionPlan, stem: str, changes: Iterable[str] = ()) -> Body:
    org, previous, evaluation = order.org, order.previous, order.evaluation
    earlier = [who for one in (previous, order.begun) if one for who in one.body.authors]
    authors = tuple(dict.fromkeys((*earlier, org.actor(order.author).id)))
    # Whoever prepared a document stays its preparer, however many others edit it.
    first = previous or order.begun
    preparer, editors = (first.body.cover.author, first.body.cover.editors) if first else ("", "")
    name = org.name_of(order.author)
    typed = not (order.begun and order.begun.body.evaluation == evaluation)
    if first and typed and name != preparer and f", {name}, " not in f", {editors}, ":
        editors = ", ".join(filter(None, (editors, name)))
    revisers = order.begun.body.cover.revisers if order.begun else ()
    if order.returner:
        revisers = (f"Claude, after a return by {org.name_of(order.returner)}",)
    elif typed and name not in revisers:
        revisers = (*revisers, name)
    cover = Cover(
        order.task.name,
        org.root.name,
        order.node.key,
        order.node.name,
        number=stem.rpartition("/")[2],
        revision=previous.body.cover.revision + 1 if previous else 1,
        date=day_of(order.at, order.org.timezone),
        author=preparer or name,
        editors=editors,
        revisers=revisers,
        changes=tuple(changes),
    )
    criteria = (
        evaluation.criteria if evaluation else tuple((one.text, "reviewer") for one in order.spec.criteria)
    )
    spec, values = _as_reviewed(order.task, order.spec, evaluation)
    ruled = rulings(spec, values, compile_rules(org, order.node, order.at, order.task)) if spec.review else ()
    return Body(
        cover,
        evaluation,
        criteria,
        authors,
        stem,
        previous.id if previous else "",
        begun=order.begun.id if order.begun else "",
        steps=steps_left(spec, ruled),
        rulings=ruled,
    )


def steps_for(
    org: Org, node: Node, task: Node, then: Spec, evaluation: Evaluation | None, now: Instant
) -> tuple[Step, ...]:
    """The review steps that the task type has today for values that were given under `then`. It is slow work."""
    spec, values = _as_reviewed(task, then, evaluation)
    return needed_steps(spec, values, compile_rules(org, node, now, task)) if spec.review else ()


def _as_reviewed(task: Node, then: Spec, evaluation: Evaluation | None) -> tuple[Spec, Evaluation | None]:
    """The spec whose steps count today, and the values if they fit its fields."""
    spec = task.deliverable if task.deliverable and task.deliverable.review != then.review else then
    return spec, evaluation if spec.fields == then.fields else None


def laid_out(
    spec: Spec, evaluation: Evaluation, cover: Cover, signed: Fields, photos: Photos | None
) -> bytes:
    """The document's file. With None for `photos` it has no pictures, which serves to compare its words."""
    if spec.extension == "md":
        return markdown.document(spec, as_read(spec, evaluation, cover, signed))
    values = for_template(spec, evaluation, cover, signed)
    if spec.xlsx:
        if cover.status == ACCEPTED:
            values["doc"]["sign_off"] = sign_off(spec, dated(cover, evaluation.formats), {})
        return word_isolated.fill_form(spec.xlsx, values)
    if photos is not None:
        values[PHOTOS] = {key: b64encode(data).decode() for key, data in photos.items()}
    if spec.docx:
        return word_isolated.fill(spec.docx, values)
    return word_isolated.fill_letterhead(spec, values, locale_of(evaluation.formats))


def _numbered(order: RevisionPlan, evaluation: Evaluation, secret_of: SecretOf) -> tuple[int, str]:
    """The next number and file name. Files in the folder count too, since the firm made reports before this."""
    day, pattern = day_of(order.at, order.org.timezone), order.spec.naming
    values = {"date": day, "YYYY": day[:4], "YY": day[2:4]}
    values |= {key: value for key, value in evaluation.values.items() if isinstance(value, str)}
    values |= {"project": order.node.key, "task": order.task.short_key}
    paths = paths_in(order.org, order.node, numbering.stem(pattern, values, 0).rpartition("/")[0], secret_of)
    number = max(order.highest, numbering.highest(pattern, values, paths)) + 1
    return number, numbering.stem(pattern, values, number)


def path_of(body: Body, copy: str, extension: str) -> str:
    return f"{body.stem}_r{body.cover.revision}_{copy}.{extension}"


def keep(
    ctx: Context,
    id: str,
    order: RevisionPlan,
    product: RenderedRevision,
    sources: Iterable[tuple[str, str]] = (),
) -> dict[str, object]:
    """Stores the revision and tells its reviewers. Returns details for the log. Answer `id` must be stored first."""
    tx, org, sound = ctx.tx, ctx.org.key, bool(product.number)
    began = (who for one in deliverables.unfinished_in(tx, id, order.task.key) for who in one.body.authors)
    authors = tuple(dict.fromkeys((*began, *product.body.authors)))
    body = replace(product.body, sources=tuple(sources), authors=authors)
    spec = deliverables.keep_spec(tx, org, order.spec)
    made = Deliverable(
        id, org, order.node.key, order.task.key, order.series, product.number, spec, body, sound
    )
    deliverables.add(tx, made._replace(warnings=product.dropped))
    request = requests.get(tx, id)
    assert request  # a foreign key holds it
    details: dict[str, object] = {
        "deliverable": id,
        "values": audit.digest(request.salt, deliverables.fingerprint(tx, id)),
    }
    if not sound:
        return details | {"sound": False}
    digest = blobs.put(tx, org, product.data)
    deliverables.add_filing(
        tx, Filing(id, "draft", org, path_of(body, "draft", product.extension), digest, due=ctx.now)
    )
    kind: Kind = "drafted" if not order.previous else "revised" if order.evaluation else "submitted"
    author = ctx.org.actor(order.author).id
    named = {}
    if order.reviewer:
        chain = piece_of(ctx, id).chain
        named = {"step": chain.step.name, "person": signer_named(ctx, chain, order.reviewer)}
    changed = add_event(ctx, id, kind, author, body.previous, **named)
    if order.begun and reviews.of(tx, order.begun.id).state == "open":
        changed += add_event(ctx, order.begun.id, "finished", author)
        details["finished"] = order.begun.id
    refresh_cards(ctx, (one for one in changed if one != id))
    found = view(tx, org, id)
    refresh_warnings(ctx, found, changes_under(ctx, found).at_once(product.warning))
    send(ctx, piece_of(ctx, id))
    return details | named | {"revision_of": body.previous, "spec": spec, "file": digest}


def is_author(org: Org, deliverable: Deliverable, who: str) -> bool:
    return any(org.same_person(author, who) for author in deliverable.body.authors)
