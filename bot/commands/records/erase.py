"""Erases text when an owner asks."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

from bot.commands.answers.numbers import OrNumber
from bot.commands.base import Flag, NodeKey, Option, Who, Word, help_text
from bot.commands.confirmation import Confirming, place_named, projects_named
from bot.commands.context import Context, RefusedWithButtons
from bot.commands.proposals.cards import send
from bot.commands.proposals.case import Case
from bot.commands.proposals.queue import close
from bot.commands.records.audit_log import check_somebody, names_of
from bot.commands.records.holds import OnRecords, all_holds, covered, held, only_an_owner
from bot.commands.routines import states
from bot.messages import Button, Reply, counted, listed, said
from storage import (
    audit,
    deliverables,
    drawn_projects,
    key_values,
    proposals,
    requests,
    routines,
    task_drafts,
)
from storage.proposals import Findings, Proposal
from storage.records import erased
from storage.records import erasure as records_erasure
from storage.records.erasure import Erasure, Kept, Worded
from storage.records.unrouted_text import Attribution
from storage.routines import Routine
from storage.search import accepted
from storage.search import erasure as index_erasure
from tree.errors import BadUsage, Refused
from tree.nodes import Node
from tree.times import NEVER, minute_of

HELD_LISTED = 5
STAYS = (
    "Rules stay, as do proposals that people typed, and reasons for proposing, exceptions, "
    "dismissed conflicts, pauses and break-glass."
)


class Erase(Confirming, OnRecords):
    """Erases text for good: an answer's thread, what a person wrote, or a project's or line's. Only an owner may.

    It says what would go, and goes ahead with `--yes`. Who, when, rules, cost and review stay, and the log
    still verifies. It does not delete messages in the chat platform, or files in a project's folder.
    """

    words = "erase"
    asks_scripts = True

    node: Annotated[
        NodeKey,
        help_text(
            "The project or line to erase in. If left out, --answer or --person covers the whole firm."
        ),
    ] = ""
    answer: Annotated[
        Word,
        OrNumber,
        Option,
        help_text("Erases only the thread of the answer with this id, or document number."),
    ] = ""
    person: Annotated[Who, Option, help_text("Erases only what this person wrote, or is quoted in.")] = ""
    unheld: Annotated[Flag, help_text("Erases what no legal hold covers, and leaves the rest.")] = False

    def place(self, ctx: Context) -> Node:
        if not (self.node or self.answer or self.person):
            raise BadUsage("Say what to erase.", f"Usage: {self.usage()}")
        if self.answer and self.person:
            raise BadUsage("Give --answer or --person, not both.")
        return ctx.node(self.node or ctx.org.key)

    def apply(self, ctx: Context) -> Reply:
        top = self.place(ctx)
        only_an_owner(ctx, top, "erase")
        scope = {node.key for node in ctx.org.subtree(top)} | ({""} if top.kind == "org" else set())
        asked, worded, newer = self.found(ctx, scope)
        standing = self.routines(ctx, scope)
        if not asked and not worded and not standing:
            if newer:
                raise Refused(f"Nothing changed: what that card listed is gone already.{newer}")
            self.check_filters(ctx, scope)
            if not (self.answer or self.person) and (stays := _drawn_text_stays(ctx, scope, [])):
                raise Refused(f"Nothing changed: {top.key} has no text left to erase.{stays}")
        on_hold = held(ctx)
        free_asked = [kept for kept in asked if on_hold.isdisjoint(kept.nodes)]
        free_worded = [entry for entry in worded if on_hold.isdisjoint(entry.nodes)]
        spared, ways = len(asked) + len(worded) - len(free_asked) - len(free_worded), []
        if free_asked or free_worded:
            ways.append(self.again("Erase the rest…", unheld=True, yes=False))
            if self.unheld:
                asked, worded = free_asked, free_worded
        if asked or worded or not standing:
            _check_erasable(ctx, asked, worded, ways)
        touched = _nodes_of(asked, worded)
        ids, entries = [kept.id for kept in asked], [entry.seq for entry in worded]
        nodes = [ctx.org.nodes[key] for key in sorted(touched & scope - {""})]
        what = f"{counted(len(ids), 'request')} with any answers"
        if entries:
            what += f", and the words of {counted(len(entries), 'log entry', 'log entries')}"
        if self.person:
            what += f", that {ctx.org.name_of(ctx.somebody(self.person))} wrote or is quoted in"
        what += (
            f", from the thread of {self.answer.upper()}."
            if self.answer
            else f", in {place_named(ctx, top)}."
        )
        if top.kind != "project" and any(node.kind == "project" for node in nodes):
            what += f" That touches {projects_named(ctx, nodes)}."
        if elsewhere := sum(kept.nodes.isdisjoint(scope) for kept in asked):
            what += f" That includes {counted(elsewhere, 'request')} elsewhere that drew on it."
        what += _drawn_text_stays(ctx, touched if self.answer or self.person else scope, ids)
        if standing:
            what += f" That removes {counted(len(standing), 'routine')}."
        if spared:
            what += f" That leaves {counted(spared, 'item')} under a legal hold."
        if drawn := [one.id for one in _proposed_from(ctx, asked) if one.state == "open"]:
            what += (
                f" That withdraws and erases {counted(len(drawn), 'proposal')} that Claude made from them."
            )
        if entries:
            what += f" {STAYS}"
        warning = f"This would erase {what}{_queue_warning(ctx, ids)} It cannot be undone."
        self.confirm(ctx, warning, "Erase", nodes, *ids, *entries, *(one.id for one in standing))
        for routine in standing:
            states.remove(ctx, routine)
        erase_and_log(
            ctx, top, "person" if self.person else "answer" if self.answer else "request", asked, worded
        )
        who = names_of(ctx, self.person) if self.person else []
        threads = {erased.thread_of(kept.channel, kept.thread) for kept in asked}
        places = threads if self.answer else {top.key, *(node.key for node in nodes)}
        erased.note(ctx.tx, ctx.org.key, places, who, self.listed_at(ctx))
        if self.person and not spared:
            key_values.drop_typed(ctx.tx, ctx.org.key, who)
            task_drafts.erase(ctx.tx, ctx.org.key, who)
        elif not self.person and not self.answer:
            task_drafts.erase(ctx.tx, ctx.org.key, scope - on_hold)
            records_erasure.drop_unsent(
                ctx.tx, ctx.org.key, dict.fromkeys(scope - on_hold, self.listed_at(ctx))
            )
        keys = [node.key for node in nodes]
        return said(f"Erased {what}{newer}", requests=len(ids), entries=len(entries), nodes=keys)

    def routines(self, ctx: Context, scope: set[str]) -> list[Routine]:
        """The routines whose words must go. Like a rule, one outlasts retention, so its log entry may be gone."""
        found = () if self.answer else routines.with_text(ctx.tx, ctx.org.key)
        who, free = self.person and ctx.somebody(self.person), scope - held(ctx)
        return [
            one
            for one in found
            if one.node in free
            and one.at <= self.listed_at(ctx)
            and (not who or ctx.org.same_person(one.owner, who))
        ]

    def check_filters(self, ctx: Context, scope: set[str]) -> None:
        """Refuses an unknown id or account, so that a typo does not read as text that is already gone."""
        check_somebody(ctx, self.person)
        request = requests.get(ctx.tx, self.answer.upper()) if self.answer else None
        if self.answer and not (request and request.org == ctx.org.key and request.node in scope):
            raise Refused(
                f"Nothing was erased: {self.place(ctx).key} has no answer {self.answer[:80]}.",
                "Check its id, which starts with A-.",
            )

    def found(self, ctx: Context, scope: set[str]) -> tuple[list[Kept], list[Worded], str]:
        """The requests and log entries in scope. A button leaves out any after its card, and says how many."""
        about = Attribution(ctx.tx, ctx.org)
        who = names_of(ctx, self.person) if self.person else []
        drawn = {} if self.answer or self.person else drawn_projects.drawing_on(ctx.tx, ctx.org.key, scope)
        reached = {id for id, is_document in drawn.items() if not is_document}
        asked = [
            kept
            for kept in self.requests(ctx, about, who)
            if (kept.nodes & scope or kept.id in reached) and not _is_this_command(ctx, kept)
        ]
        entries = () if self.answer else records_erasure.worded(about, ctx.now, who)
        worded = [entry for entry in entries if entry.nodes & scope]
        until = self.listed_at(ctx) if self.shown else NEVER
        return (
            [kept for kept in asked if kept.at <= until],
            [entry for entry in worded if entry.at <= until],
            _newer(sum(kept.at > until for kept in asked), sum(entry.at > until for entry in worded)),
        )

    def requests(self, ctx: Context, about: Attribution, who: list[str]) -> Iterable[Kept]:
        if self.answer:
            request = requests.get(ctx.tx, self.answer.upper())
            return records_erasure.repeating(about, request) if request else ()
        return records_erasure.quoting(about, who) if who else records_erasure.asked_anywhere(about)


def erase_and_log(ctx: Context, top: Node, cause: str, asked: list[Kept], worded: list[Worded]) -> None:
    """Erases the text, and logs that on every node that loses some. The entries at `top` list what went."""
    erasure = Erasure(ctx.org.key, ctx.now, ctx.name, top.key, cause)
    _erase_rejections(ctx, worded)
    entries = {entry.seq for entry in worded}
    for proposal in _proposed_from(ctx, asked):
        _erase_proposal(ctx, proposal)
        entries.update(records_erasure.proposed_in(ctx.tx, ctx.org.key, proposal.id))
    records_erasure.erase(ctx.tx, erasure, [kept.id for kept in asked], sorted(entries))
    # A file's words are no part of what expires, and reading every file again each day would cost too much.
    index_erasure.schedule(ctx.tx, ctx.org.key, _nodes_of(asked, worded), files_too=cause != "retention")
    details = {"cause": cause, "within": top.key, "entries": []}
    for key in sorted(_nodes_of(asked, worded) - {"", top.key}):
        audit.append(ctx.tx, ctx.org.key, ctx.now, ctx.name, records_erasure.ERASED, key, details)


def _proposed_from(ctx: Context, asked: list[Kept]) -> list[Proposal]:
    """What Claude proposed from these questions and nobody approved, unless a hold covers where it was to go."""
    made = proposals.from_requests(ctx.tx, ctx.org.key, {kept.id for kept in asked})
    on_hold = held(ctx) if made else set()
    return [one for one in made if on_hold.isdisjoint(rule.home for rule in one.change.rules)]


def _erase_proposal(ctx: Context, proposal: Proposal) -> None:
    """Blanks its words, in its check and its cards too, and withdraws it if it is open."""
    if check := proposals.get_check(ctx.tx, ctx.org.key, proposal.id):
        proposals.change_check(ctx.tx, check, due=None, findings=Findings())
    rules = tuple(replace(rule, text="(erased)") for rule in proposal.change.rules)
    proposal = proposals.change(ctx.tx, proposal, reason="", change=replace(proposal.change, rules=rules))
    if proposal.state == "open":
        close(ctx, proposal, "withdrawn", ctx.name)
    else:
        send(ctx, Case(ctx, proposal))


def _erase_rejections(ctx: Context, worded: list[Worded]) -> None:
    """Also removes a rejection's reason from its proposal and cards, which hold their own copies."""
    for id in (
        records_erasure.rejected_by(ctx.tx, ctx.org.key, {entry.seq for entry in worded}) if worded else ()
    ):
        if proposal := proposals.get(ctx.tx, ctx.org.key, id):
            course = replace(proposal.course, verdict="")
            send(ctx, Case(ctx, proposals.change(ctx.tx, proposal, course=course)))


def _drawn_text_stays(ctx: Context, projects: set[str], going: list[str]) -> str:
    """Names the work elsewhere that may quote these projects, and stays. A document is its own project's record."""
    found = accepted.given_to(ctx.tx, ctx.org.key, going)  # their searches found an answer that is going
    ids = sorted(found.union(drawn_projects.drawing_on(ctx.tx, ctx.org.key, projects)) - set(going))
    if not ids:
        return ""
    return (
        f" Work elsewhere that drew on it stays, and may quote it: {listed(ids, HELD_LISTED)}. "
        "`erase --answer ID` erases one."
    )


def _newer(asked: int, entries: int) -> str:
    left = [counted(asked, "request")] if asked else []
    if entries:
        left.append(f"the words of {counted(entries, 'log entry', 'log entries')}")
    return f" Newer text was not erased: {listed(left)}. Send the command again to erase it." if left else ""


def _nodes_of(asked: list[Kept], worded: list[Worded]) -> set[str]:
    return set[str]().union(*(kept.nodes for kept in asked), *(entry.nodes for entry in worded))


def _is_this_command(ctx: Context, kept: Kept) -> bool:
    """Whether the request is the mention that is running this `erase`, and so is still under way."""
    place = ctx.caller.who, ctx.caller.channel, ctx.caller.thread
    return kept.state == "pending" and (kept.asker, kept.channel, kept.thread) == place


def _check_erasable(ctx: Context, asked: list[Kept], worded: list[Worded], ways: list[Button]) -> None:
    touched = _nodes_of(asked, worded)
    if not touched:
        raise Refused("Nothing changed: there is no such text, or it has been erased already.")
    if holds := [hold for hold in all_holds(ctx) if "" in touched or covered(ctx, hold) & touched]:
        keys = sorted({hold.node for hold in holds if ctx.knows(ctx.org.nodes[hold.node])})
        cause = (
            f"A legal hold on {listed(keys) or 'another project'} covers some of that, so nothing was erased."
        )
        raise RefusedWithButtons(
            "\n".join([cause, *_held_text(ctx, [*asked, *worded])]),
            "A hold also covers refused commands and unanswered mentions that name its project, or have none. "
            "`audit search` shows log entries by number. "
            f"{'`--unheld` erases only what is not held.' if ways else 'All of it is held.'} "
            f"`retention {keys[0] if keys else ctx.org.key}` lists holds.",
            *ways,
        )
    if any(kept.state == "ready" for kept in asked):
        raise Refused(
            "Some of that is still waiting to be posted in chat, so nothing was erased.",
            "`outbox` shows what holds it up. Erase it once it has been posted.",
        )
    if any(kept.under_way for kept in asked):
        raise Refused("Claude is still working on some of that, so nothing was erased.", "Try again shortly.")


def _held_text(ctx: Context, texts: list[Kept | Worded]) -> list[str]:
    """Names the held requests and log entries by id and time, under what they are about. It quotes none."""
    on_hold = held(ctx)
    groups: dict[frozenset[str], list[str]] = {}
    for text in sorted(texts, key=lambda text: (isinstance(text, Worded), text.at)):
        if text.nodes & on_hold:
            name = f"request {text.id}" if isinstance(text, Kept) else f"log entry {text.seq}"
            groups.setdefault(text.nodes, []).append(f"{name} ({minute_of(text.at, ctx.org.timezone)})")

    def places(keys: frozenset[str]) -> str:
        known = (key if ctx.knows(ctx.org.nodes[key]) else "another project" for key in sorted(keys - {""}))
        return listed(list(dict.fromkeys(known))) or "no known project"

    lines = []
    for nodes, names in list(groups.items())[:HELD_LISTED]:
        free = nodes - on_hold
        about = (
            f"About {places(nodes & on_hold)} as well as {places(free)}" if free else f"In {places(nodes)}"
        )
        lines.append(f"{about}: {listed(names, HELD_LISTED)}.")
    if more := sum(map(len, list(groups.values())[HELD_LISTED:])):
        lines.append(f"And {more:,} more elsewhere.")
    return lines


def _queue_warning(ctx: Context, ids: list[str]) -> str:
    waiting = {one.id for one in deliverables.waiting(ctx.tx, ctx.org.key)}.intersection(ids)
    return f" That takes {counted(len(waiting), 'deliverable')} out of the review queue." if waiting else ""
