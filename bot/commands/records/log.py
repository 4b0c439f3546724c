"""Reading the log: searching it, exporting it and verifying it."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from bot.commands.base import Command, Needs, NodeKey, Option, Takes, Who, Word
from bot.commands.context import OPERATOR, Context
from bot.messages import Fact, Message, Reply, counted, listed, said
from storage import audit
from storage.records import exporting, searching, verifying
from storage.records.searching import Entry, Search
from tree.errors import BadUsage, Refused
from tree.times import DAY, Instant, minute_of, start_of

Day = Annotated[date | None, Takes("date"), Option]
_HEAD = re.compile(r"(?:([0-9]{1,18}):)?([0-9a-f]{64})")
SHOWN_LENGTH = 200


def names_of(ctx: Context, who: str) -> list[str]:
    """What somebody did before they had a handle is recorded under their account."""
    person = ctx.org.person(who := ctx.somebody(who))
    return [who, *(person.accounts if person else ())]


def span(since: date | None, until: date | None) -> tuple[Instant | None, Instant | None]:
    """Both days are included."""
    if since and until and since > until:
        raise BadUsage("--since is later than --until.", "Swap them.")
    return start_of(since) if since else None, start_of(until) + DAY if until else None


class AuditSearch(Command):
    """Lists the log's entries for a node and everything below it that you may audit, newest first.

    Dates are days in UTC, and both are included. `--action` is a command's name or its first word, or one
    of answer, tool, refusal, failure and erased. `--before` takes an entry's number, to page on.
    """

    words = "audit search"
    form_title, form_submit = "Search the log", "Search"
    form_fields = ("node", "person", "rule", "since", "until")

    node: NodeKey = ""
    person: Annotated[Who, Option] = ""
    rule: Annotated[Word, Option] = ""
    action: Annotated[Word, Option] = ""
    since: Day = None
    until: Day = None
    before: Annotated[int, Option, Field(ge=0, lt=2**62)] = 0
    limit: Annotated[int, Option, Field(ge=1, le=1_000)] = 20

    def needs(self, ctx: Context) -> Needs:
        return [("audit", ctx.node_or_org(self.node))]

    def apply(self, ctx: Context) -> Reply:
        top = ctx.node_or_org(self.node)
        nodes = {node.key for node in ctx.org.subtree(top) if ctx.may("audit", node)}
        nodes |= {""} if top.kind == "org" else set()
        known = self.person in ("", "operator", "system")
        wanted = Search(
            None if len(nodes) > len(ctx.org.nodes.by_id) else nodes,
            [self.person] * bool(self.person) if known else names_of(ctx, self.person),
            ctx.rule(self.rule).name if self.rule else "",
            self.action.lower(),
            *span(self.since, self.until),
            self.before,
        )
        found = searching.search(ctx.tx, ctx.org.key, wanted, self.limit + 1)
        insiders = _insiders(ctx, {entry.actor for entry in found if "refusal" in entry.words})
        entries = [_as_seen(ctx, entry, insiders) for entry in found[: self.limit]]
        older = found[-2].seq if len(found) > self.limit else None
        message = Message(
            f"The log of {top.title}",
            text="" if entries else "No entry matches.",
            facts=tuple(_fact(ctx, entry) for entry in entries),
            buttons=(self.again("Older", node=top.key, before=older),) if older else (),
        )
        return Reply(message, {"entries": entries, "before": older})


def _insiders(ctx: Context, people: set[str]) -> set[str]:
    """Those who see behind a wall that the reader does not. A refusal worded for them may quote from there."""
    walled = [node for node in ctx.org.nodes if node.restricted and not ctx.sees(node)] if people else []
    return {who for who in people if any(map(ctx.seen_by("" if who == OPERATOR else who).sees, walled))}


def _as_seen(ctx: Context, entry: Entry, insiders: set[str]) -> dict[str, Any]:
    """Words need `read`. Arguments are left out where they name a node that the reader may not audit."""
    node, args = ctx.org.nodes.get(entry.node), entry.details.get("args", {})
    others = (ctx.org.find(value) for value in args.values() if isinstance(value, str))
    open_ = ctx.actor is None or (node is not None and all(ctx.may("audit", n) for n in others if n))
    words = entry.words if ctx.actor is None or (open_ and node and ctx.may("read", node)) else {}
    if ctx.actor and "refusal" in words and (entry.actor in insiders or args.get("restricted")):
        words = {}
    shown = {name: getattr(entry, name) for name in ("seq", "at", "actor", "action", "node", "subject")}
    details = entry.details if open_ else {"refused": True} if entry.details.get("refused") else {}
    return shown | {"details": details, "words": words, "erased": bool(entry.erased)}


def _fact(ctx: Context, entry: dict[str, Any]) -> Fact:
    details = entry["details"]
    args = [str(value) for value in details.get("args", {}).values() if isinstance(value, str)]
    parts = [entry["subject"], *args, details.get("tool"), details.get("decision"), entry["node"]]
    what = " ".join([entry["action"], *dict.fromkeys(filter(None, parts))])
    lines = [f"{ctx.org.name_of(entry['actor'])}: {what}{' (refused)' * bool(details.get('refused'))}"]
    if rules := details.get("rules") or details.get("cited"):
        lines.append(listed(list(rules)))
    lines += [
        f"“{text[:SHOWN_LENGTH]}{'…' * (len(text) > SHOWN_LENGTH)}”" for text in entry["words"].values()
    ]
    lines += ["Its text has been erased."] * entry["erased"]
    return f"{entry['seq']} · {minute_of(entry['at'])}", "\n".join(lines)


class AuditExport(Command):
    """Writes the whole log to FILE as JSON Lines. It holds digests of what was written, and no text."""

    words = "audit export"
    where = "cli"

    file: Path

    def needs(self, ctx: Context) -> Needs:
        return [("audit", ctx.node(ctx.org.key))]

    def apply(self, ctx: Context) -> Reply:
        if not all(ctx.may("audit", node) for node in ctx.org.nodes):
            raise Refused(
                "The log covers projects that you may not audit, and a part of it would not verify.",
                "Run this as the operator, without --as.",
            )
        head = exporting.write(ctx.tx, ctx.org.key, self.file)
        text = f"Wrote {counted(head.seq, 'entry', 'entries')} to {self.file}, ending in {head}."
        return said(text, file=str(self.file), entries=head.seq, head=head.hash)


class AuditVerify(Command):
    """Checks the log from its first entry to its last, with the answers and rules that it vouches for.

    With FILE it checks an export, and needs no database. A log that was cut short or rewritten whole is
    found only with `--head`, which takes a head that was published earlier.
    """

    words = "audit verify"
    form_fields = ("head",)

    file: Path | None = None
    head: Annotated[Word, Option] = ""

    @property
    def orgless(self) -> bool:  # type: ignore[override]
        return self.file is not None

    def org_key(self) -> str:
        return exporting.org_of(self.file) if self.file else ""

    def meant(self, ctx: Context) -> bool:
        return self.file is None

    def needs(self, ctx: Context) -> Needs:
        if self.file and ctx.caller.via != "cli":
            raise BadUsage("A file is verified on the command line.", "Run `loadpath audit verify FILE`.")
        return [] if self.file else [("audit", ctx.node(ctx.org.key))]

    def apply(self, ctx: Context) -> Reply:
        known = self.known()
        if self.file:
            head = audit.verify(exporting.links(self.file), known)
        else:
            head = verifying.verify(ctx.tx, ctx.org.key, known)
        text = f"The log is whole: {counted(head.seq, 'entry', 'entries')}, ending in {head}."
        note = (
            "It passes through the head that you gave."
            if known
            else "Only `--head`, with a head kept elsewhere, can show that its end was not cut off."
        )
        return Reply(Message(text=text, note=note), {"entries": head.seq, "head": head.hash})

    def known(self) -> audit.Head | None:
        if not self.head:
            return None
        if match := _HEAD.fullmatch(self.head.lower().strip("`.")):
            return audit.Head(int(match[1] or 0), match[2])
        raise BadUsage(
            "That is not a head.", "A head is an entry's number, a colon and 64 hexadecimal digits."
        )
