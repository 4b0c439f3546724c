"""Looks at an answer's files and thread before it is accepted, and says what its reviewer must be warned of."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from bot.commands.answers.cards import DeliverableView
from bot.commands.answers.earlier_failures import failing_today, to_try_again
from bot.commands.answers.outdated import changes_under, overruled, refresh_warnings
from bot.commands.context import Context, RefusedWithButtons
from bot.commands.deliverables.accepted_copies import (
    Copy,
    Submission,
    check_unmarked,
    laid_out_otherwise,
    with_pdf,
)
from bot.commands.deliverables.checked_cells import changed_checked_values
from bot.commands.deliverables.file_edits import lines_of
from bot.commands.deliverables.revisions import laid_out, steps_for
from bot.commands.review.changed_attachments import Looked, attachments_read, look_again
from bot.commands.review.changed_sources import Sources, files_read, sources_of
from bot.commands.review.later_messages import UNREAD, anchor_of, later_than
from bot.commands.review.unread_reasons import unread_reasons
from bot.commands.slow import Heard, Remark, SlowContext
from bot.messages import Button
from storage import blobs, deliverables, requests
from storage.answers import Answer
from storage.documents.writers.content import ACCEPTED, Signature, dated, formatted
from storage.documents.writers.pictures import photos_in
from storage.folders.for_node import SecretOf, folder_of
from tree.deliverables.evaluation import LEFT_OUT, UNSOURCED
from tree.deliverables.paper import task_of
from tree.deliverables.spec import Spec
from tree.deliverables.unused_numbers import MISPLACED, NO_EFFECT, PARTLY_TRIED, REPLACED
from tree.deliverables.values import Fields
from tree.errors import Refused
from tree.org import Org
from tree.times import day_of

UNCOMPARED = (
    "The draft in the project's folder could not be read, so I could not check that nobody changed it."
)
IF_UNCOMPARED = (
    "If the draft or its folder was moved, have it put back, and accept again. Or read the draft as I made it, "
    "with `download {id}`, and accept anyway."
)
HELD_FOR = {
    LEFT_OUT: "A number or date that the document lacks could change the result of a check.",
    REPLACED: "A failing reading was replaced by a later one. Check that it should have been.",
    MISPLACED: "A row's value is not the one last written for it.",
    UNSOURCED: "A check rests on a value for which code found no source.",
}
NOT_TRIED_AGAIN = "Numbers that the document lacks were not tried under today's rules and checks."
UNCHECKED_FILE = "Submitted as a file: code did not check its values or any verdict in it."


class Inspection(NamedTuple):
    copies: dict[str, Copy]  # the accepted files, by the name of the copy
    edited: frozenset[str]  # the messages that it rests on, and that were edited or deleted
    warning: str  # about the rules and checks that have changed
    of_file: tuple[str, ...]  # warnings that the draft or a source is out of reach, or now reads otherwise
    heard: Heard | None
    no_chat: bool  # it has a thread, which cannot be read from here
    no_pdf: str  # why the conversion failed, if it did
    attached: Looked
    unused: tuple[str, ...]  # lines about numbers that it lacks, from reasons that Claude never read


class SecondLook(NamedTuple):
    """What has become of a plain answer's sources. Later talk is no concern of it."""

    edited: tuple[Remark, ...] = ()
    gone: frozenset[str] = frozenset()
    warnings: tuple[str, ...] = ()
    no_chat: bool = False  # it rests on messages that cannot be read from here
    attached: Looked = Looked()


def second_look_at(ctx: Context, answer: Answer) -> Callable[[SlowContext], SecondLook] | None:
    """Returns the slow work for a plain answer, or None if it rests on no message or file."""
    org, request = ctx.org, requests.get(ctx.tx, answer.id)
    if not request or not (answer.record.sources or answer.record.files):
        return None
    sources = Sources(
        request.salt, dict(answer.record.sources), files_read(answer), attachments_read(ctx, answer)
    )
    # The platform reports changes to these, so they need no warning if the thread is out of reach.
    to_bot = {turn.request.message for turn in requests.thread(ctx.tx, request.channel, request.thread)}

    def look(slow_ctx: SlowContext) -> SecondLook:
        heard = slow_ctx.said(request.channel, request.thread) if sources.messages else None
        remarks = heard.remarks if heard else ()
        edited, missing = sources.edited(heard), sources.messages - {one.id for one in remarks}
        gone = edited & missing
        if request.direct:  # what is typed in the main box is not in the platform's thread
            gone -= to_bot
        unchecked = bool(missing - gone - to_bot)
        warnings = sources.changed_files(org, org.nodes[answer.node], slow_ctx.secret_of)
        if unchecked and heard:
            warnings += (UNREAD,)
        reread = tuple(one for one in remarks if one.id in edited)
        attached = look_again(slow_ctx, sources.attachments.values(), heard)
        return SecondLook(reread, gone, (*warnings, *attached.warnings), unchecked and not heard, attached)

    return look


def inspection_of(
    ctx: Context, found: DeliverableView, spec: Spec, signed: Fields, signatures: tuple[Signature, ...]
) -> Callable[[SlowContext], Inspection]:
    """Reads what is needed from the database, and returns the slow work. `signed` are the reviewer's fields.

    `signatures` end with the caller's, if it is signed in steps. Only the last step makes the accepted copies.
    """
    org, values, draft = ctx.org, found.deliverable.body.evaluation, found.filings["draft"]
    file = Copy(draft.path.rpartition(".")[2], blobs.get(ctx.tx, org.key, draft.sha256))
    cover = replace(
        found.cover(org),
        status=ACCEPTED,
        reviewer=org.name_of(ctx.name),
        accepted=day_of(ctx.now, org.timezone),
    ).signed_by(signatures)
    steps, now = found.deliverable.body.steps, ctx.now
    judged = deliverables.basis(ctx.tx, found.deliverable)
    changes, basis = changes_under(ctx, found), judged.body
    origin = None if values else deliverables.filings_of(ctx.tx, judged.id).get("draft")
    began_as = blobs.get(ctx.tx, org.key, origin.sha256) if origin else b""
    sources, anchor = sources_of(ctx, found.deliverable), anchor_of(ctx, found.deliverable)
    earlier = to_try_again(ctx.tx, deliverables.get(ctx.tx, org.key, found.deliverable.body.previous))
    reasons = unread_reasons(ctx, found)

    def accepted_copies(slow_ctx: SlowContext, differs: bool, note: str) -> dict[str, Copy]:
        if differs or not values:  # the reviewer read this file, so it is signed as it stands
            check_unmarked(slow_ctx, spec, draft.name, file)  # release 0.1 took such a file
            return Submission(file, spec, basis.evaluation, basis.cover.date, note).accepted(cover, signed)
        made = file._replace(data=laid_out(spec, values, cover, signed, photos_in(file.data)))
        return (
            Submission(made, spec, None, "", note).accepted(dated(cover, values.formats), signed)
            if note or _lacks_a_signature(slow_ctx, draft.name, file, made, signatures)
            else {"accepted": made}
        )

    def changed_by_hand(slow_ctx: SlowContext) -> tuple[str, ...]:
        if not (origin and basis.evaluation):
            return ()
        shown = replace(basis.evaluation, values=formatted(spec, basis.evaluation, {}))
        old, new = lines_of(slow_ctx, origin.name, began_as), lines_of(slow_ctx, draft.name, file.data)
        return changed_checked_values(spec, shown, old, new)

    def steps_added() -> tuple[str, ...]:
        task = task_of(org, found.deliverable.task)
        today = steps_for(org, org.nodes[found.answer.node], task, spec, values, now)
        if {(step.name, step.by) for step in today} <= {(step.name, step.by) for step in steps}:
            return ()
        wanted = ", then ".join(f"{step.name} by {step.by}" for step in today)
        return (f"Made today, this would be signed as {wanted}. A new revision goes through those steps.",)

    def inspect(slow_ctx: SlowContext) -> Inspection:
        uncompared = _check_unchanged(org, found, file.data, slow_ctx.secret_of)
        differs, reworded = laid_out_otherwise(file, spec, values, found.cover(org)) if values else (True, ())
        warning = changes.warning()
        is_letter = steps and spec.docx and not spec.checks  # no verdict, and only people vouch for it
        notes = "" if values or is_letter else UNCHECKED_FILE, overruled(warning, bool(found.review.recall))
        copies: dict[str, Copy] = {}
        no_pdf = ""
        if len(signatures) == len(steps):
            copies, no_pdf = with_pdf(accepted_copies(slow_ctx, differs, " ".join(filter(None, notes))))
        heard = slow_ctx.said(anchor.channel, anchor.thread) if anchor else None
        changed = sources.changed_files(org, org.nodes[found.answer.node], slow_ctx.secret_of)
        attached = look_again(slow_ctx, sources.attachments.values(), heard)
        changed += attached.warnings
        of_file = (*changed_by_hand(slow_ctx), *uncompared, *reworded, *changed, *steps_added())
        of_file += failing_today(earlier, values, changes.spec, changes.rules) if values else ()
        no_chat = bool(anchor and not heard)
        edited, unused = sources.edited(heard), reasons.held(spec, values, changes.rules)
        return Inspection(copies, edited, warning, of_file, heard, no_chat, no_pdf, attached, unused)

    return inspect


def _lacks_a_signature(
    slow_ctx: SlowContext, name: str, draft: Copy, accepted: Copy, signatures: tuple[Signature, ...]
) -> bool:
    """Whether the firm's template has no place for a signer or their step."""
    if not signatures:
        return False
    before, after = (" ".join(lines_of(slow_ctx, name, one.data)) for one in (draft, accepted))
    return any(after.count(one.name) <= before.count(one.name) or one.step not in after for one in signatures)


def warnings_of(
    ctx: Context, found: DeliverableView, seen: Inspection
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Returns the warnings for the reviewer and the lines to quote under them, and updates the card's."""
    later = later_than(ctx, found, seen.heard.remarks if seen.heard else (), seen.edited)
    unread = (UNREAD,) if seen.heard and not seen.heard.whole else ()
    warnings = (*refresh_warnings(ctx, found, seen.warning).warnings, *seen.of_file, *unread, *later.warnings)
    quotes: list[str] = []  # not logged: erasing a message would miss that copy
    tried_under = (found.claudes or found.answer).record.verified
    is_stale = seen.warning or tried_under != found.answer.record.verified
    stale = dict.fromkeys((NO_EFFECT, PARTLY_TRIED) if is_stale else (), NOT_TRIED_AGAIN)
    for mark, warning in (HELD_FOR | stale).items():
        if lines := [one for one in (*found.answer.record.caveats, *seen.unused) if mark in one]:
            warnings += () if mark in stale and warning in warnings else (warning,)
            quotes += lines
    return warnings, (*quotes, *later.quotes)


def _check_unchanged(org: Org, found: DeliverableView, filed: bytes, secret_of: SecretOf) -> tuple[str, ...]:
    """The reviewer may have read the copy on the share. Returns a warning if that cannot be compared."""
    draft = found.filings["draft"]
    if not draft.filed:
        return ()
    try:
        folder = folder_of(org, org.nodes[found.answer.node], secret_of)
        on_share = folder.read(draft.path).data
    except Refused:
        return (UNCOMPARED,)
    if not folder.is_copy(on_share, filed):
        raise RefusedWithButtons(
            f"{draft.path} was changed after it was filed, so it is not the file that this card is about.",
            "Submit it as a corrected file, and someone else can accept that.",
            Button("Submit the changed file", "submit", {"id": found.answer.id}),
        )
    return ()
