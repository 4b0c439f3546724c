"""A person's own corrected file, as a deliverable's next revision."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from bot.chat.named_projects import NamesRestricted, named_in
from bot.commands.answers.cards import view
from bot.commands.answers.outdated import changes_under
from bot.commands.answers.show import AnswerId, OnAnswer
from bot.commands.base import Needs, Option, Prose, Shown, Word, help_text
from bot.commands.context import Caller, Context
from bot.commands.deliverables.accepted_copies import Copy, Submission, check_unmarked, says_draft
from bot.commands.deliverables.file_edits import MAX_SUBMITTED_BYTES, changed_lines, lines_of
from bot.commands.deliverables.fill import Made, by_hand, inherited, latest
from bot.commands.deliverables.picture_edits import changed_pictures
from bot.commands.deliverables.revisions import RenderedRevision, RevisionPlan, described
from bot.commands.slow import Slow, SlowCommand, SlowContext
from bot.messages import Field, File, Form, Reply
from storage import answers, blobs, deliverables, requests, reviews
from storage.answers import Record
from storage.deliverables import Deliverable, Filing
from storage.documents.writers.content import ACCEPTED, Cover
from storage.documents.writers.own_words import in_any_language
from storage.documents.writers.stamp import SIGN_OFFS, can_stamp
from storage.requests import Request
from tree.access import as_open
from tree.deliverables.paper import task_of
from tree.errors import Refused
from tree.keys import fold

SUBMITTED = ("docx", "md", "pdf", "xlsx")
TELLING_WORDS = 3  # fewer, such as a name in a cell, could stand in any sentence


class Submit(SlowCommand[Made]):
    """Submits your own corrected file as a deliverable's next revision. Someone else then accepts it.

    Upload it in the form, attach it to a mention in its thread, or give its `--path` in the project's folder.
    With none of those, it takes the filed draft as it now stands. Code checks nothing in a submitted file.
    """

    words = "submit"
    writes = posts = True
    form_title, form_fields, form_submit = "Submit a file", ("path",), "Submit"

    id: Annotated[
        AnswerId,
        help_text("The document's number or id. If left out, the one in this thread."),
    ] = ""
    path: Annotated[
        Prose,
        Option,
        help_text(
            "Where your corrected file is. If left out, the attached file, or else the filed draft.",
            title="Its path in the project's folder, if you did not edit the draft itself",
        ),
    ] = ""

    sent: Annotated[
        Word, Shown, help_text("The ids of an earlier mention, and of the file that it came with.")
    ] = ""

    @classmethod
    def form(cls, only: Sequence[str] = (), **args: Any) -> Form:
        form = super().form(only, **args)
        return replace(
            form, fields=(Field("upload", "Your corrected file", "file", optional=True), *form.fields)
        )

    def mention(self, ctx: Context) -> Request | None:
        """The caller's own message whose file they are submitting."""
        if not self.sent:
            return None
        request = requests.get(ctx.tx, self.sent.partition(" ")[0])
        if not request or request.org != ctx.org.key or not ctx.is_me(request.asker):
            raise Refused("Only the person who sent that file can submit it.")
        return request

    def as_uploaded(self, ctx: Context) -> Caller:
        """The caller, with the file that they attached now or earlier, and a place to fetch it from."""
        if not (request := self.mention(ctx)):
            return replace(ctx.caller, channel=ctx.caller.channel or ctx.caller.workspace)
        if not (files := tuple(one for one in request.attachments if one.id == self.sent.partition(" ")[2])):
            raise Refused("Nothing changed: I no longer have that file.", "Attach it again.")
        return replace(ctx.caller, channel=request.channel, attachments=files)

    def is_intended(self, ctx: Context) -> bool:
        return bool(
            self.id or deliverables.in_thread(ctx.tx, ctx.org.key, ctx.caller.channel, ctx.caller.thread)
        )

    def target(self, ctx: Context) -> Deliverable:
        caller = ctx.caller
        if self.id:
            there = [deliverables.get(ctx.tx, ctx.org.key, OnAnswer(id=self.id).answer(ctx)[0].id)]
        else:
            there = [*deliverables.in_thread(ctx.tx, ctx.org.key, caller.channel, caller.thread)]
        found = [one for one in there if one and one.number and ctx.sees(ctx.org.nodes[one.node])]
        if not found:
            raise Refused("There is no document to correct.", "Give its ID, or mention me in its thread.")
        names = fold(" ".join([self.path, *(file.name for file in caller.attachments)]))
        found = [one for one in found if fold(one.body.cover.number) in names] or found
        if len(found) > 1:
            ways = " or ".join(f"`submit {one.id}` for {one.body.cover.number}" for one in found)
            raise Refused("This thread has more than one document.", f"Send the file again with {ways}.")
        return found[0]

    def needs(self, ctx: Context) -> Needs:
        return [("ask", as_open(ctx.org.nodes[self.target(ctx).node]))]

    def corrected(self, ctx: Context) -> tuple[Deliverable, Filing]:
        """The revision that the file follows, and its draft."""
        previous = latest(ctx, self.target(ctx))
        if not (draft := deliverables.filings_of(ctx.tx, previous.id).get("draft")):
            raise Refused("That document has been erased, so it takes no revision.", "Make a new one.")
        return previous, draft

    def start(self, ctx: Context) -> Slow[Made]:
        org, caller, now = ctx.org, self.as_uploaded(ctx), ctx.now
        previous, draft = self.corrected(ctx)
        basis = deliverables.basis(ctx.tx, previous)
        if len(caller.attachments) > 1:
            raise Refused("Attach one file.")
        if caller.attachments and self.path:
            raise Refused("That is two files: one attached, and one by its path.", "Give only one.")
        node = org.nodes[previous.node]
        spec, before = deliverables.spec_of(ctx.tx, previous), blobs.get(ctx.tx, org.key, draft.sha256)
        order = RevisionPlan(org, node, task_of(org, previous.task), spec, None, ctx.me.id, ctx.now, previous)
        order = order.placed(ctx.tx)
        signed_before = any(event.kind == "signed" for event in reviews.life(ctx.tx, previous.id))
        issued, outmoded = _issued(ctx, previous), _outmoded(ctx, basis)
        changes = changes_under(ctx, view(ctx.tx, org.key, previous.id), submitting=True)
        numbers = deliverables.sample_numbers(ctx.tx, org.key, node.key)

        def work(slow_ctx: SlowContext) -> Made:
            if caller.attachments:
                name, data = (
                    caller.attachments[0].name,
                    slow_ctx.download(caller.channel, caller.attachments[0], MAX_SUBMITTED_BYTES),
                )
            else:
                folder = slow_ctx.folder(org, node)
                name, data = folder.read(self.path or draft.path, MAX_SUBMITTED_BYTES)
                data = before if folder.is_copy(data, before) else data
            if (extension := name.rpartition(".")[2].lower()) not in SUBMITTED:
                raise Refused(f"{name} cannot be a deliverable.", f"Submit one of: {', '.join(SUBMITTED)}.")
            if data == before:
                raise Refused(f"{name} is the same as the draft.", "Save your changes first.")
            old, new = lines_of(slow_ctx, draft.name, before), lines_of(slow_ctx, name, data)
            _check_number(name, old, new, previous.body.cover.number, numbers)
            drafted = set(old)
            added = "\n".join(line for line in new if line not in drafted)
            if others := named_in(org, caller.who, added, now, home=node.key) - {node.key}:
                raise NamesRestricted(node.key, min(others))
            _check_limits(name, old, new, basis)
            _check_origin(slow_ctx, name, old, new, outmoded)
            dropped = order.edits.unsettled
            if caller.attachments or self.path not in ("", draft.path):
                dropped += tuple(order.edits.dropped_from_draft(slow_ctx, org, node, File(name, data)))
            cover = described(order, previous.body.stem).cover
            if can_stamp(spec, extension):
                # The file bears the marks of the revision that it was edited from, perhaps an accepted one.
                file = Submission(Copy(extension, data), spec, basis.body.evaluation, basis.body.cover.date)
                data = file.stamped(cover, {})
                new = lines_of(slow_ctx, name, data)
                if draft.name.endswith(f".{extension}"):  # marked alike, so that only a person's changes show
                    old = lines_of(
                        slow_ctx, name, file._replace(file=Copy(extension, before)).stamped(cover, {})
                    )
            elif says_draft("".join(new)):
                check_unmarked(slow_ctx, spec, name, Copy(extension, data))
            _check_unsigned(slow_ctx, name, new, issued)
            if not can_stamp(spec, extension):
                _check_cover(name, old, new, cover, signed_before)
            pictures = changed_pictures(slow_ctx, File(draft.name, before), File(name, data))
            body = described(order, previous.body.stem, changed_lines(old, new, pictures))
            body = replace(body, sent_in=self.sent.partition(" ")[0])
            product = RenderedRevision(body, previous.number, data, extension, changes.warning(), dropped)
            return Made(order, product)

        return Slow(self, work)

    def finish(self, ctx: Context, result: Made) -> Reply | Slow[Made]:
        previous, _ = self.corrected(ctx)
        if not result.order.stands(ctx.tx):
            return self.start(ctx)
        if (request := self.mention(ctx)) and request.state == "waiting":
            requests.change(ctx.tx, request, state="done", text="", salt="", files="")
        text = "A corrected file, submitted by a person. Code has checked nothing in it."
        reply = by_hand(ctx, result, text, record=_inherited(ctx, deliverables.basis(ctx.tx, previous)))
        told = "\n".join((reply.message.text, *result.product.dropped))
        return replace(reply, message=replace(reply.message, text=told))


def _inherited(ctx: Context, basis: Deliverable) -> Record:
    """A record with the rules of the draft that the file began as, since the file still shows their limits."""
    answer = answers.get(ctx.tx, ctx.org.key, basis.id)
    assert answer  # a foreign key holds it
    then = answer.record
    rules = {name: getattr(then, name) for name in ("task", "supplied", "set_aside", "exemptions")}
    caveats = inherited(then)
    return replace(Record("", then.revision, "", caveats=caveats, deliverable=True, by_hand=True), **rules)


def _issued(ctx: Context, previous: Deliverable) -> list[tuple[File, File]]:
    """Each copy of the document that was ever accepted, after the draft that it was made from."""
    pairs = []
    for revision in deliverables.lineage(ctx.tx, previous):
        filings = deliverables.filings_of(ctx.tx, revision.id)
        draft = filings.pop("draft", None)
        for copy in filings.values():
            # The PDF of a Word copy says nothing more, and breaks its lines elsewhere.
            made_from_word = copy.name.endswith(".pdf") and draft and draft.name.endswith(".docx")
            if draft and copy.sha256 != draft.sha256 and not made_from_word:
                before, after = (File(f.name, blobs.get(ctx.tx, f.org, f.sha256)) for f in (draft, copy))
                pairs.append((before, after))
    return pairs


def _outmoded(ctx: Context, basis: Deliverable) -> list[tuple[int, File]]:
    """The earlier revisions' drafts that had other rules, other checks or another verdict than `basis`."""

    def judged(revision: Deliverable) -> tuple[object, ...]:
        draft = deliverables.basis(ctx.tx, revision)
        answer, values = answers.get(ctx.tx, draft.org, draft.id), draft.body.evaluation
        return draft.spec, answer and set(answer.record.supplied), values and values.verdict

    found, now = [], judged(basis)
    for revision in deliverables.lineage(ctx.tx, basis):
        draft = deliverables.filings_of(ctx.tx, revision.id).get("draft")
        if draft and judged(revision) != now:
            file = File(draft.name, blobs.get(ctx.tx, draft.org, draft.sha256))
            found.append((revision.body.cover.revision, file))
    return found


def _check_origin(
    slow_ctx: SlowContext, name: str, old: list[str], new: list[str], outmoded: list[tuple[int, File]]
) -> None:
    """Refuses a file that looks made from an older draft, since it would be recorded under the latest's rules."""
    latest, has = set(map(_words, old)), set(map(_words, new))
    whole = _words(" ".join(new))

    def kept(lines: set[str]) -> int:
        return sum(line in has or (len(line.split()) >= TELLING_WORDS and line in whole) for line in lines)

    for revision, draft in outmoded:
        older = set(map(_words, lines_of(slow_ctx, draft.name, draft.data)))
        if has == older != latest or kept(older - latest) > kept(latest - older):
            raise Refused(
                f"{name} looks made from revision {revision}. The rules, checks or verdict have changed since.",
                "Make your changes in the latest draft, and submit that.",
            )


def _check_unsigned(
    slow_ctx: SlowContext, name: str, new: list[str], issued: list[tuple[File, File]]
) -> None:
    """Refuses a file that still holds an acceptance, which would put a reviewer's name to text they never saw."""
    lines, whole = set(map(_words, new)), _words(" ".join(new))
    for draft, accepted in issued:
        unsigned = _words(" ".join(lines_of(slow_ctx, draft.name, draft.data)))
        for line in lines_of(slow_ctx, accepted.name, accepted.data):
            words = _words(line)
            if words in unsigned or not any(map(str.isalpha, words)):
                continue
            if words in lines or (len(words.split()) >= TELLING_WORDS and words in whole):
                raise Refused(
                    f'{name} still says "{line[:200]}", as {accepted.name} does. Nobody has accepted this file.',
                    "Take out that acceptance and its reviewer, or make your changes in the latest draft.",
                )


def _words(text: str) -> str:
    """Without the markup, punctuation and line breaks that differ from one format to another."""
    return " ".join(["", *re.findall(r"[^\W_]+", text), ""])


def _check_cover(name: str, old: list[str], new: list[str], cover: Cover, signed_before: bool) -> None:
    """Refuses an outdated status or revision in a file that cannot be stamped with the right ones."""
    had, has = (_words(" ".join(lines)) for lines in (old, new))
    remedy = "Correct that, or submit the Word or Markdown file, which I mark myself."
    for mark in in_any_language(ACCEPTED) if signed_before else ():
        if has.split().count(mark) > had.split().count(mark):
            raise Refused(f'{name} says "{mark}", but nobody has accepted this file.', remedy)
    revision = "|".join(("rev", *in_any_language("revision")))
    shown = re.findall(rf"{re.escape(_words(cover.number))}(?:{revision}) ?0*([0-9]+) ", has, re.IGNORECASE)
    if shown and str(cover.revision) not in shown:
        raise Refused(f"{name} says revision {shown[0]}, but it would be revision {cover.revision}.", remedy)


def _check_number(name: str, old: list[str], new: list[str], own: str, samples: list[str]) -> None:
    """Refuses a file that bears another document's number. It may cite others, if its own is in its place."""
    shapes = {re.sub("[0-9]", "[0-9]", re.escape(number)) for number in (own, *samples)}
    numbers = re.compile(rf"(?<![0-9A-Za-z])(?:{'|'.join(sorted(shapes, key=len, reverse=True))})(?![0-9])")
    old, new = ([line.replace("\\", "") for line in lines] for lines in (old, new))  # Markdown's escapes
    had, has = (numbers.findall("\n".join(lines)) for lines in (old, new))
    others = [number for number in has if number != own and number not in had]
    places = tuple(line.partition(own)[0] + own for line in old if own in line)
    if others and has[0] != own and not any(line.startswith(places) for line in new):
        raise Refused(
            f"{name} bears the number {others[0]}, but this document is {own}.",
            f"Pick the file of {own}. If this is that file, put {own} at its top.",
        )


def _check_limits(name: str, old: list[str], new: list[str], basis: Deliverable) -> None:
    """Refuses a file that shows another limit, or version of a rule, than the one that its record would name."""
    if not (evaluation := basis.body.evaluation):
        return
    remedy = "Make your changes in the latest draft. Edit values… makes one under today's rules."
    new = [line for line in new if not line.startswith(SIGN_OFFS)]  # Loadpath's own, which stamping takes out
    for rule in evaluation.verified:
        versions = re.compile(rf"\b{re.escape(rule.partition(' ')[0])} v[0-9]+")
        had, has = (set(versions.findall("\n".join(lines))) for lines in (old, new))
        if others := has - had - {rule}:
            raise Refused(
                f"{name} shows {min(others)}, but the latest draft was checked against {rule}.",
                remedy,
            )
    limits = {limit.rpartition(" [")[0] for result in evaluation.results for limit in result.limits}
    for limit in sorted(limits):
        values = re.compile(rf"(?<![\w.]){re.escape(limit.partition('=')[0])}=[^\s,;]*[^\s,;.]")
        had, has = (set(values.findall("\n".join(lines).replace("\\", ""))) for lines in (old, new))
        if others := has - had - set(values.findall(limit)):
            raise Refused(
                f"{name} shows {min(others)}, but the latest draft was checked against {limit}.", remedy
            )
