"""Reading the log: searching it, exporting it and verifying it."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from bot.commands.base import Command, Needs, NodeKey, Option, Takes, Who, Word, help_text
from bot.commands.context import Context
from bot.commands.identities import OPERATOR, SYSTEM
from bot.messages import Fact, Message, Reply, counted, listed, said
from storage import audit
from storage.records import log_export, queries, verification
from storage.records.erasure import ERASED
from storage.records.queries import Entry, Search
from storage.records.review_entries import RECALLED, WAIVED
from tree import access
from tree.errors import BadUsage, Refused
from tree.keys import suggest
from tree.nodes import Node
from tree.org import Org
from tree.people import Grant, is_group
from tree.times import Instant, end_of, minute_of, start_of

Day = Annotated[date | None, Takes("date"), Option]
_HEAD = re.compile(r"(?:([0-9]{1,18}):)?([0-9a-f]{64})")
SHOWN_LENGTH = 200
TYPED = "typed"  # in a restricted project's log: the words of a command that was aimed elsewhere
_ACCESS_ARGUMENTS = ("person", "role", "node", "until", "hours")
_ACCESS_DETAILS = (
    "role_ends",
    "refused",
    "typed_in",
    "break_glass",
    "break_glass_role",
    "command",
    "not_done",
)
# What is logged besides the commands that write.
_EVENTS = (
    *("answer", "tool", "refusal", "failure", "withheld", "overlay offered", ERASED, RECALLED, WAIVED),
    *(
        "app call",
        "app connected",
        "app disconnected",
        "plugin call",
        "drawn on",
        "understood",
        "sending",
        "set aside",
        "read",
        "download",
        "evidence",
        TYPED,
        queries.BREAK_GLASS_USE,
        *queries.UNARCHIVING,
    ),
)
_CAUSES = {
    "request": "text at an owner's word",
    "person": "one person's text",
    "answer": "one answer's thread",
    "retention": "text past its retention period",
}


def names_of(ctx: Context, who: str) -> list[str]:
    """Every name that a person's entries may be logged under: their handle, joined handles and accounts."""
    person = ctx.org.person(who := ctx.somebody(who))
    return [who, *((*person.aliases, *person.accounts) if person else ())]


def check_somebody(ctx: Context, who: str) -> None:
    """Refuses a `--person` that names nobody, so that a typo does not pass for an empty result."""
    if who in ("", OPERATOR.name, SYSTEM.name) or ctx.org.person(who := ctx.somebody(who)):
        return
    if is_group(who):
        raise BadUsage("--person takes one person, not a group or a channel.", "Name each in turn.")
    nodes = None if _oversees(ctx) else {node.key for node in ctx.org.nodes if ctx.may("audit", node)}
    if who not in ctx.caller.profiles and not queries.search(ctx.tx, ctx.org.key, Search(nodes, [who]), 1):
        raise BadUsage(
            f"{who} has no handle, and is in no log entry that you may see.",
            "Check the account, or give a handle or an @mention.",
        )


def _check_action(ctx: Context, action: str) -> None:
    """Refuses an `--action` that is never logged, so that an empty result does not pass for proof."""
    logged = {*_EVENTS, *(words for words, command in ctx.catalogue.items() if command.writes)}
    known = sorted(logged | {words.split()[0] for words in logged})
    if not action or action in known:
        return
    if any(action in (words, words.split()[0]) for words in ctx.catalogue):
        raise BadUsage(
            f"`{action}` is not logged, so the log cannot tell who used it.", suggest(action, known)
        )
    longer = " or ".join(words for words in known if action in words.split())
    hint = f"Did you mean {longer}?" if longer else "`help audit search` says what --action takes."
    raise BadUsage(f'"{action[:80]}" is not an action.', hint if longer else suggest(action, known, hint))


def span(since: date | None, until: date | None, zone: str) -> tuple[Instant | None, Instant | None]:
    """Both days are included."""
    if since and until and since > until:
        raise BadUsage("--since is later than --until.", "Swap them.")
    return start_of(since, zone) if since else None, end_of(until, zone) if until else None


class AuditSearch(Command):
    """Lists the log's entries that you may audit in a project or line, newest first.

    The org's auditors and owners also see break-glass, restricting and granting on restricted projects.
    """

    words = "audit search"
    form_title, form_submit = "Search the log", "Search"
    form_fields = ("node", "person", "rule", "since", "until")

    node: Annotated[
        NodeKey,
        help_text(
            "The project or line whose log to search. If left out, this channel's, or the whole firm's."
        ),
    ] = ""
    person: Annotated[Who, Option, help_text("Only what this person did.")] = ""
    rule: Annotated[Word, Option, help_text("Only entries about the rule with this id.")] = ""
    action: Annotated[
        Word,
        Option,
        help_text(
            "Only this command, by its name or first word. Or answer, tool, refusal, failure or erased."
        ),
    ] = ""
    since: Annotated[Day, help_text("The first day to include, in the firm's time zone.")] = None
    until: Annotated[Day, help_text("The last day to include, in the firm's time zone.")] = None
    before: Annotated[
        int,
        Option,
        help_text("Only entries before the one with this number, to see the next page.", ge=0, lt=2**62),
    ] = 0
    limit: Annotated[
        int, Option, help_text("How many entries to show, up to 1,000. If left out, 20.", ge=1, le=1_000)
    ] = 20

    def needs(self, ctx: Context) -> Needs:
        top = ctx.node_or_org(self.node)
        return [("audit", ctx.org.root if top.restricted and _oversees(ctx) else top)]

    def apply(self, ctx: Context) -> Reply:
        top, oversees = ctx.node_or_org(self.node), _oversees(ctx)
        below = list(ctx.org.subtree(top))
        hidden = {node.key for node in below if not ctx.may("audit", node)}
        wanted = self.wanted(ctx, top, {node.key for node in below} - hidden)
        wanted = wanted._replace(restricted=hidden if oversees else ())
        found = queries.search(ctx.tx, ctx.org.key, wanted, self.limit + 1)
        if not found:
            _check_action(ctx, wanted.action)
            check_somebody(ctx, self.person)
        insiders = _insiders(ctx, {entry.actor for entry in found if "refusal" in entry.words})
        entries = [_as_seen(ctx, entry, insiders, oversees) for entry in found[: self.limit]]
        older = found[-2].seq if len(found) > self.limit else None
        # Who works on a restricted project is not for everybody to learn by searching for each person.
        counting = wanted if oversees else wanted._replace(actors=())
        unseen = queries.count_hidden(ctx.tx, ctx.org.key, counting, hidden) if hidden else 0
        whose = ", by anybody," if counting.actors != wanted.actors and wanted.actors else ""
        message = Message(
            f"The log of {ctx.title(top)}",
            text="" if entries else f"No entry {'that you may see ' if unseen else ''}matches.",
            facts=tuple(_fact(ctx, entry) for entry in entries),
            note=f"Not shown: {counted(unseen, 'entry', 'entries')}{whose} where you may not audit."
            if unseen
            else "",
            buttons=(self.again("Older", node=top.key, before=older),) if older else (),
        )
        return Reply(message, {"entries": entries, "before": older, "hidden": unseen})

    def wanted(self, ctx: Context, top: Node, nodes: set[str]) -> Search:
        if top.kind == "org":
            nodes = nodes | {""}
        actors = [self.person] if self.person else []
        if self.person not in ("", "operator", "system"):
            actors = names_of(ctx, self.person)
        return Search(
            None if len(nodes) > len(ctx.org.nodes.by_id) else nodes,
            actors,
            ctx.rule(self.rule).name if self.rule else "",
            " ".join(self.action.lower().split()),
            *span(self.since, self.until, ctx.org.timezone),
            self.before,
        )


def _oversees(ctx: Context) -> bool:
    """Whether the reader is one of the org's own auditors or owners."""
    if ctx.actor is None:
        return ctx.built_in is not None
    return any(access.holds(ctx.org, ctx.actor, role, ctx.org.root, ctx.now) for role in ("auditor", "owner"))


def restrictions_changed(before: Org, after: Org) -> dict[str, list[str]]:
    """Lists, by project, the restrictions that a change set or lifted, and its grants on restricted projects."""
    found: dict[str, list[str]] = {}
    for node in after.nodes.since(before.nodes)[0]:
        was = before.nodes.get(node.key)
        if node.restricted != bool(was and was.restricted):
            found[node.key] = ["restricted" if node.restricted else "no longer restricted"]

    def note(grant: Grant, verb: str) -> None:
        if grant.home in found or after.nodes[grant.home].restricted:
            role = "denied" if grant.role == "deny" else grant.role
            found.setdefault(grant.home, []).append(f"{grant.principal} {verb} {role}")

    given, taken = after.grants.since(before.grants)
    for grant in given:
        note(grant, "is")
    for grant in taken:
        if grant.id not in after.grants:
            note(grant, "is no longer")
    return found


def _insiders(ctx: Context, people: set[str]) -> set[str]:
    """Those of `people` who see a restricted project that the reader does not. Their refusals may quote from it."""
    unseen = [node for node in ctx.org.nodes if node.restricted and not ctx.sees(node)] if people else []
    readers = {who: ctx.seen_by(OPERATOR if who == OPERATOR.name else who) for who in people}
    return {who for who, reader in readers.items() if any(map(reader.sees, unseen))}


def _as_seen(ctx: Context, entry: Entry, insiders: set[str], oversees: bool) -> dict[str, Any]:
    """The entry as this reader may see it. Text needs `read`, and arguments need `audit` on each node they name."""
    node, args = ctx.org.nodes.get(entry.node), entry.details.get("args", {})
    others = (ctx.org.find(value) for value in args.values() if isinstance(value, str))
    open_ = ctx.built_in or (node is not None and all(ctx.may("audit", n) for n in (node, *others) if n))
    words = entry.words if ctx.built_in or (open_ and node and ctx.may("read", node)) else {}
    if words and entry.subject and not ctx.reads_sources(entry.subject):
        words = {}
    if ctx.actor and "refusal" in words and (entry.actor in insiders or args.get("restricted")):
        words = {}
    if "break_glass" in entry.details and "refused" not in entry.details and (oversees or open_):
        # They were sent the reason, and cannot review the use without it.
        name = "reason" if entry.action == queries.BREAK_GLASS else "alone"
        words = {**words, name: entry.words[name]} if name in entry.words else words
    details = dict(entry.details) if open_ else _outline(entry, oversees)
    details.pop("walls", None)
    details.pop("channel_project", None)  # it may be a restricted one
    walls = entry.details.get("walls", {})
    if seen := {key: what for key, what in walls.items() if oversees or ctx.may("audit", ctx.org.nodes[key])}:
        details["walls"] = seen
    shown = {name: getattr(entry, name) for name in ("seq", "at", "actor", "action", "node", "subject")}
    return shown | {"details": details, "words": words, "erased": bool(entry.erased)}


def _outline(entry: Entry, oversees: bool) -> dict[str, Any]:
    """The details that hold nothing of a project's text: for an overseer, who was let in and how."""
    details = {name: entry.details[name] for name in _ACCESS_DETAILS if name in entry.details}
    if oversees and entry.node and entry.action in queries.ACCESS_ACTIONS and "refused" not in details:
        args = entry.details.get("with") or entry.details.get("args", {})
        details["args"] = {name: args[name] for name in _ACCESS_ARGUMENTS if name in args}
    elif oversees and entry.action == queries.BREAK_GLASS_USE:  # what the command was aimed at
        details["args"] = {name: key for name, key in entry.details["args"].items() if name == "node"}
    return details


def _what(entry: dict[str, Any]) -> str:
    """Says in a line what an entry records. Its node is where it is filed, which may not be what was acted on."""
    details = entry["details"]
    args = {name: value for name, value in details.get("args", {}).items() if isinstance(value, str)}
    place = "" if details.get("typed_in") else entry["node"]
    if entry["action"] == queries.BREAK_GLASS_USE:
        during = " ".join([details["command"], *args.values()])
        outcome = ", which was not carried out" if details.get("not_done") else ""
        return f"used break-glass to see {place}, during “{during}”{outcome}"
    if entry["action"] == TYPED:
        return f"typed in the channel of {place}, for “{details['command']}” elsewhere"
    if entry["action"] == ERASED and "cause" in details:
        cause = _CAUSES[details["cause"]]
        if "within" in details:
            return f"erasing {cause} reached {place}"
        return f"erased {cause}" if details["cause"] == "answer" else f"erased {cause}, within {place}"
    if entry["action"] == "erase" and args.keys() & {"answer", "person"}:
        place = ""
    if entry["action"] == "move" and "to" in args:
        source = f"from {place} " if place not in ("", args.get("node")) and "refused" not in details else ""
        args["to"], place = f"{source}to {args['to']}", ""
    parts = [entry["subject"], *args.values(), details.get("tool"), details.get("decision"), place]
    what = " ".join([entry["action"], *dict.fromkeys(filter(None, parts))])
    if details.get("typed_in"):
        what += f" (refused; typed in the channel of {entry['node']})"
    elif details.get("refused"):
        what += " (refused)"
    elif details.get("held"):
        what += " (shown warnings first, not accepted yet)"
    elif details.get("awaits"):
        what += f" (not yet: it awaits {details['awaits']})"
    elif entry["action"] != queries.BREAK_GLASS and details.keys() & {"break_glass", "break_glass_role"}:
        what += " (break-glass)"
    return what


def _fact(ctx: Context, entry: dict[str, Any]) -> Fact:
    details = entry["details"]
    lines = [f"{ctx.org.name_of(entry['actor'])}: {_what(entry)}", *_effects(details)]
    lines += [f"{key}: {listed(changes)}" for key, changes in details.get("walls", {}).items()]
    if ends := details.get("role_ends"):
        lines.append(f"The role was taken until {minute_of(ends, ctx.org.timezone)}.")
    if rules := details.get("rules") or details.get("cited"):
        lines.append(listed(list(rules)))
    lines += [
        f"“{text[:SHOWN_LENGTH]}{'…' if len(text) > SHOWN_LENGTH else ''}”"
        for text in entry["words"].values()
    ]
    if entry["erased"]:
        lines.append(_erased(entry))
    return f"{entry['seq']} · {minute_of(entry['at'], ctx.org.timezone)}", "\n".join(lines)


def _erased(entry: dict[str, Any]) -> str:
    """Says that an entry's text is gone, and which other record still has it."""
    kept = []
    if entry["subject"].startswith("P-") and entry["action"] != "reject":
        kept.append("The proposal keeps its own.")
    if "break_glass" in entry["details"] and "refused" not in entry["details"]:
        kept.append("The reason for break-glass is kept, and is on `break-glass list` until it is reviewed.")
    return " ".join(["Its text has been erased here.", *kept]) if kept else "Its text has been erased."


def _effects(details: dict[str, Any]) -> list[str]:
    """How a project was changed or would be."""
    changes = details.get("proposed", details)
    verbs = {"moved": "Moved", "state": "Changed"}
    if "proposed" in details:
        verbs = {"moved": "About a move", "state": "About a change"}
    return [f"{verb} from {' to '.join(changes[name])}." for name, verb in verbs.items() if name in changes]


class AuditExport(Command):
    """Writes the whole log to FILE as JSON Lines. It holds digests of what was written, and no text."""

    words = "audit export"
    where = "cli"

    file: Annotated[Path, help_text("The file to write the log to.")]

    def needs(self, ctx: Context) -> Needs:
        return [("audit", ctx.node(ctx.org.key))]

    def apply(self, ctx: Context) -> Reply:
        if not all(ctx.may("audit", node) for node in ctx.org.nodes):
            raise Refused(
                "The log covers projects that you may not audit, and a part of it would not verify.",
                "Run this as the operator, without --as.",
            )
        head = log_export.write(ctx.tx, ctx.org.key, self.file)
        text = f"Wrote {counted(head.seq, 'entry', 'entries')} to {self.file}, ending in {head}."
        return said(text, file=str(self.file), entries=head.seq, head=head.hash)


class AuditVerify(Command):
    """Checks the log from its first entry to its last, with the answers and rules that it vouches for.

    With FILE it checks an export, and needs no database. A log that was cut short or rewritten whole is
    found only with `--head`, which takes a head that was published earlier.
    """

    words = "audit verify"
    form_fields = ("head",)

    file: Annotated[
        Path | None, help_text("An exported log to check, on the command line. If left out, the database's.")
    ] = None
    head: Annotated[
        Word,
        Option,
        help_text("A head that `audit publish` posted earlier. It shows if the log was cut short."),
    ] = ""

    @property
    def orgless(self) -> bool:  # type: ignore[override]
        return self.file is not None

    def org_key(self) -> str:
        return log_export.org_of(self.file) if self.file else ""

    def is_intended(self, ctx: Context) -> bool:
        return self.file is None

    def needs(self, ctx: Context) -> Needs:
        if self.file and not ctx.caller.surface.local_files:
            raise BadUsage("A file is verified on the command line.", "Run `loadpath audit verify FILE`.")
        return [] if self.file else [("audit", ctx.node(ctx.org.key))]

    def apply(self, ctx: Context) -> Reply:
        known = self.known()
        if self.file:
            head = audit.verify(log_export.links(self.file), known)
        else:
            head = verification.verify(ctx.tx, ctx.org.key, known)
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
