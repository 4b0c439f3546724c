"""Recall: the work that was done under a version of a rule, and sending it back for review."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from typing import Annotated, Any, NamedTuple

from pydantic import StringConstraints

from bot.commands.answers import review_events
from bot.commands.answers.cards import review_of, view
from bot.commands.answers.outdated import changes_under, known_warning, refresh_warnings
from bot.commands.answers.review_routing import piece_of
from bot.commands.answers.show import ShowAnswer
from bot.commands.base import Command, Needs, NodeKey, Option, Prose, Word, help_text
from bot.commands.context import Context
from bot.commands.restricted_text import confirm_if_shown_outside
from bot.messages import Message, Reply, counted, listed, said
from storage import answers, deliverables, requests, reviews
from storage.answers import Answer
from storage.records import queries
from tree.errors import Refused
from tree.review import standing as reviews_in
from tree.rules import Rule
from tree.times import day_of

PAGE = 15
MAX_RECALLED = 500
OPEN_BUTTONS = 5
Version = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^([vV]?[0-9]{1,6})?$")]


class Used(NamedTuple):
    shown: list[Answer]  # newest first
    hidden: int  # on projects that the caller may not read


class OnVersion(Command):
    rule: Annotated[Word, help_text("The rule's id, as `rules` shows it.")]
    version: Annotated[Version, help_text("One version, such as 2. If left out, every version.")] = ""
    node: Annotated[
        NodeKey, Option, help_text("Only work in this project or line. If left out, everywhere.")
    ] = ""

    def versions(self, ctx: Context) -> list[Rule]:
        rule = ctx.rule(self.rule)
        if self.version:
            return [ctx.version(rule, self.version)]
        history = ctx.org.history(rule.name)
        return [one for one in history if not one.retired and ctx.reads(one.home)] or [rule]

    def label(self, ctx: Context) -> str:
        return self.versions(ctx)[0].id if self.version else ctx.rule(self.rule).name

    def needs(self, ctx: Context) -> Needs:
        # Rights are decided for each answer, on its own project.
        self.versions(ctx)
        return ()

    def used(self, ctx: Context, accepted: bool = False) -> Used:
        org = ctx.org

        @cache
        def readable(key: str) -> bool | None:
            """None for a node that the caller is not to hear of at all."""
            node = org.nodes[key]
            return ctx.may("read", node) if ctx.knows(node) else None

        shown, hidden = [], 0
        below = [node.key for node in org.subtree(ctx.with_answers(self.node))] if self.node else []
        versions = self.versions(ctx)
        unlinked = (
            one
            for one in _submitted_under(ctx, {rule.id for rule in versions})
            if (not below or one.node in below) and (not accepted or one.review == "accepted")
        )
        for answer in chain(queries.answers_under(ctx.tx, org, versions, below, accepted), unlinked):
            if readable(answer.node) and (not answer.record.drew_on or ctx.reads_sources(answer.id)):
                shown.append(answer)
            elif readable(answer.node) is not None:
                hidden += 1
        return Used(shown, hidden)


def _submitted_under(ctx: Context, ids: set[str]) -> Iterator[Answer]:
    """Files that were edited from a draft made under these versions, though their own records name others."""
    for id in reviews.submitted_unlinked(ctx.tx, ctx.org.key):
        answer, found = answers.get(ctx.tx, ctx.org.key, id), deliverables.get(ctx.tx, ctx.org.key, id)
        draft = found and answers.get(ctx.tx, ctx.org.key, deliverables.basis(ctx.tx, found).id)
        if answer and draft and ids.isdisjoint(answer.record.supplied) and ids & set(draft.record.supplied):
            yield answer._replace(record=replace(answer.record, supplied=draft.record.supplied))


class RuleUsed(OnVersion):
    """Lists every answer and deliverable that was made under a rule, or under one version of it.

    Accepted work comes first. Each says whether the rule was only supplied, was cited, or was verified.
    """

    words = "rule used"

    page: Annotated[int, Option, help_text("Which page of the list to show.", ge=1, le=10**6)] = 1

    def apply(self, ctx: Context) -> Reply:
        used, ids = self.used(ctx), {rule.id: rule.name for rule in self.versions(ctx)}
        rows = [_row(answer, ids) for answer in sorted(used.shown, key=lambda a: a.review != "accepted")]
        accepted = [row for row in rows if row["review"] == "accepted"]
        documents = reviews.count_documents(ctx.tx, [row["id"] for row in accepted if row["deliverable"]])
        page = rows[(self.page - 1) * PAGE : self.page * PAGE]
        text = (
            f"{counted(len(rows), 'answer')} on {counted(len({row['node'] for row in rows}), 'project')}: "
            f"{len(accepted):,} accepted, with {counted(documents, 'deliverable')}."
        )
        buttons = [self.again("More", page=self.page + 1)] if len(rows) > self.page * PAGE else []
        if ctx.actor and any(ctx.may("review", ctx.org.nodes[key]) for key in {r["node"] for r in accepted}):
            args = self.model_dump(include={"rule", "version", "node"}, exclude_defaults=True)
            buttons.append(RuleRecall.form_button("Send back for review…", **args))
        message = Message(
            f"Made under {self.label(ctx)}",
            text=text,
            facts=tuple((row["id"], _described(ctx, row)) for row in page),
            note=f"And {counted(used.hidden, 'answer')} that you may not read." if used.hidden else "",
            buttons=tuple(buttons),
        )
        return Reply(message, {"answers": rows, "hidden": used.hidden})


def _row(answer: Answer, ids: dict[str, str]) -> dict[str, Any]:
    record = answer.record
    id = next(id for id in record.supplied if id in ids)
    use = "verified" if id in record.verified else "cited" if ids[id] in record.cited else "supplied"
    about = {name: getattr(answer, name) for name in ("id", "node", "asker", "at", "review", "reviewer")}
    return about | {"rule": id, "use": use, "deliverable": record.deliverable}


def _described(ctx: Context, row: dict[str, Any]) -> str:
    found = deliverables.get(ctx.tx, ctx.org.key, row["id"]) if row["deliverable"] else None
    kind = f"{found.body.cover.title} {found.body.cover.number}".strip() if found else "Answer"
    standing = reviews.of(ctx.tx, row["id"])
    overtaken = ""
    if found and found.number:
        kind += f", revision {found.body.cover.revision}"
        newest, back = deliverables.newest(ctx.tx, found), standing.decision
        if standing.state == "returned" and back and newest.id != found.id and not standing.outdated:
            made = next(event for event in reviews.life(ctx.tx, found.id) if event.answer == newest.id)
            if made.entry > back.entry:
                standing = standing._replace(outdated=True)
            else:
                overtaken = f", after revision {newest.body.cover.revision} was made"
    review = review_of(ctx.org, standing) or "not reviewed"
    review = review[0].lower() + review[1:] + overtaken
    if standing.state in ("superseded", "returned"):
        own = {event.kind for event in reviews.life(ctx.tx, row["id"]) if event.answer == row["id"]}
        if "recalled" in own:
            review = f"accepted, recalled, and then {review}"
    return f"{kind} · {row['node']} · {day_of(row['at'], ctx.org.timezone)} · {row['rule']} {row['use']} · {review}"


class RuleRecall(OnVersion):
    """Sends the accepted work that was made under a version of a rule back for review, with a reason.

    It reaches the projects that you may review, and tells whoever made or accepted each piece. The earlier
    acceptance stays on the record. Everyone who may read a piece sees the reason on its card, so a
    reason that would leave a restricted project needs `--outside`.
    """

    words = "rule recall"
    writes = True
    form_title, form_fields, form_submit = "Send back for review", ("reason",), "Send back"

    version: Annotated[
        Version, help_text("The version that the work was made under, such as 2. `history` lists them.")
    ]
    reason: Annotated[
        Prose,
        StringConstraints(min_length=1),
        help_text(
            "Everyone who may read the work sees this on its card.", title="What should reviewers check?"
        ),
    ]

    def apply(self, ctx: Context) -> Reply:
        used, label = self.used(ctx, accepted=True), self.label(ctx)
        due = list(islice((one for one in used.shown if _recallable(ctx, one)), MAX_RECALLED + 1))
        if not due:
            raise Refused(f"Nothing changed: there is no accepted work under {label} that you may review.")
        if len(due) > MAX_RECALLED:
            raise Refused(
                f"Up to {MAX_RECALLED} answers can be sent back at once.",
                "Narrow it with --node.",
            )
        places = {one.node for one in due}
        confirm_if_shown_outside(
            self, ctx, places, places, "Recall that work by itself, with `--node {key}`."
        )
        told: dict[str, list[Answer]] = {}
        authors: dict[str, list[Answer]] = {}
        for answer in due:
            self.reopen(ctx, answer, label)
            for who in _reviewers(ctx, answer):
                told.setdefault(who, []).append(answer)
            for who in _authors(ctx, answer):
                authors.setdefault(who, []).append(answer)
        for title, people in (("Review again", told), ("Your work was recalled", authors)):
            for who, theirs in people.items():
                notice = self.notice(ctx, title, label, theirs)
                ctx.notify([who], notice, about=[topic for one in theirs for topic in one.about])
        # The entry holds the reason, which may be about a restricted project. Each answer has its own too.
        restricted = any(_is_restricted(ctx, one.node) for one in due)
        ctx.subject = "" if restricted else ctx.rule(self.rule).home
        if all(one.node == due[0].node for one in due):
            ctx.subject = due[0].node  # so that the reason is erased with that project's text
        ctx.details |= {"rules": [rule.id for rule in self.versions(ctx)], "recalled": len(due)}
        text = f"Sent {_how_many(due)} back for review."
        if left := len(used.shown) - len(due):
            text += f" Left as accepted: {left:,} that are erased, replaced, archived or not yours to review."
        if used.hidden:
            text += f" {counted(used.hidden, 'answer')} on projects that you may not read may need it too."
        return said(text, recalled=[answer.id for answer in due], left=left, hidden=used.hidden)

    def reopen(self, ctx: Context, answer: Answer, label: str) -> None:
        changed = review_events.recall(ctx, answer, label, self.reason)
        if found := deliverables.get(ctx.tx, ctx.org.key, answer.id):
            deliverables.change(ctx.tx, found, reminders=0)
            # The copies that were issued are kept under other labels, and a new acceptance makes its own.
            copies = deliverables.filings_of(ctx.tx, answer.id)
            issued = [copies[name] for name in ("accepted", "signature", "pdf") if name in copies]
            for number, filing in enumerate(issued, len(copies) - len(issued)):
                deliverables.change_filing(ctx.tx, filing, copy=f"recalled {number}")
            shown = view(ctx.tx, ctx.org.key, answer.id)
            changes = changes_under(ctx, shown)
            refresh_warnings(ctx, shown, changes.at_once(known_warning(answer.id, changes) or ""))
        review_events.refresh_cards(ctx, changed)

    def notice(self, ctx: Context, title: str, label: str, theirs: list[Answer]) -> Message:
        places = Counter(answer.node for answer in theirs)
        numbers = {one.id: _number(ctx, one) for one in theirs}
        names = {id: f"{number} ({id})" if number else id for id, number in numbers.items()}
        return Message(
            f"{title}: made under {label}",
            text=f"{ctx.org.name_of(ctx.name)} sent {_how_many(theirs)} back: {self.reason}",
            facts=tuple(
                (key, listed([names[a.id] for a in theirs if a.node == key], 20))
                for key in list(places)[:PAGE]
            ),
            note=f"`rule used {label}` lists them all.",
            buttons=tuple(
                ShowAnswer.button(f"Open {numbers[a.id] or a.id}", id=a.id) for a in theirs[:OPEN_BUTTONS]
            ),
        )


def _number(ctx: Context, answer: Answer) -> str:
    found = deliverables.get(ctx.tx, ctx.org.key, answer.id) if answer.record.deliverable else None
    return found.body.cover.number if found else ""


def _how_many(recalled: list[Answer]) -> str:
    kinds = Counter("document" if one.record.deliverable else "answer" for one in recalled)
    return " and ".join(counted(kinds[kind], kind) for kind in ("document", "answer") if kinds[kind])


def _is_restricted(ctx: Context, key: str) -> bool:
    return any(above.restricted for above in ctx.org.path(ctx.org.nodes[key]))


def _recallable(ctx: Context, answer: Answer) -> bool:
    """Whether the caller may recall it. An accepted revision stands until a later one is accepted."""
    if not ctx.may("review", ctx.org.nodes[answer.node]):
        return False
    request = requests.get(ctx.tx, answer.id)
    return bool(request and request.salt) and reviews.of(ctx.tx, answer.id).issued


def _authors(ctx: Context, answer: Answer) -> list[str]:
    """Those of its makers who may still read it."""
    found = deliverables.get(ctx.tx, ctx.org.key, answer.id)
    people = dict.fromkeys(
        ctx.org.actor(who).id for who in (answer.asker, *(found.body.authors if found else ()))
    )
    return [who for who in people if ctx.seen_by(who).may_open(answer.node, answer.id)]


def _reviewers(ctx: Context, answer: Answer) -> list[str]:
    """Whoever signed it and still may. If none of them can take its first step, the nearest who can."""
    piece = piece_of(ctx, answer.id)
    signatures = reviews_in(piece.life[:-1])[answer.id].signatures  # as it was before the recall
    signers = [
        one.actor for one in signatures if ctx.seen_by(one.actor).may_open(answer.node, answer.id, "review")
    ]
    if any(not (piece.chain.step.name and piece.chain.obstacle(who)) for who in signers):
        return signers
    return [*signers, *(who for who in piece.recipients() if who not in signers)]
