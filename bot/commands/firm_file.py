"""The firm as a file: loading it, comparing it with what is stored, and writing it out."""

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import PrivateAttr

from bot.commands.base import Command, Needs, help_text
from bot.commands.confirmation import Unconfirmed
from bot.commands.context import Context
from bot.commands.proposals.change_facts import described
from bot.commands.proposals.create import Reason, check_exactly, propose, taken_ids, with_replaced_rules
from bot.commands.proposals.timeline_facts import timeline_facts
from bot.commands.rules.number_mismatch import (
    WritesRules,
    doubt_questions,
    other_questions,
    questions,
    unit_questions,
    ways_out,
)
from bot.messages import Fact, Message, Reply, counted, listed, said
from bot.progress_bar import progress_bar
from bot.tools import catalogue
from storage import orgs, whole_files
from tree.changes import Change
from tree.deliverables.limit_units import unit_doubts
from tree.deliverables.unit_clashes import unit_clashes
from tree.errors import Refused
from tree.firm_diff import Plan, plan
from tree.org import Org
from tree.rule_numbers import Mismatch
from tree.setting_timelines import setting_shifts
from tree.times import Instant

if TYPE_CHECKING:
    from storage.firm_file.load import FirmFile


def read_firm(path: Path) -> "FirmFile":
    from storage.firm_file.load import load  # building its schema would slow every other command's start

    with progress_bar(f"Reading {path.name}") as advance:
        return load(path, time.time(), catalogue.names(), advance)


def census(org: Org) -> dict[str, int]:
    kinds = [node.kind for node in org.nodes]
    counts = {kind: kinds.count(kind) for kind in ("line", "project", "overlay")}
    return counts | {"task type": kinds.count("task"), "rule": len({rule.name for rule in org.rules})}


def summary(org: Org) -> str:
    return ", ".join(counted(number, noun) for noun, number in census(org).items())


def doubted(reply: Reply, org: Org, found: list[Mismatch]) -> Reply:
    """Adds the questions about a whole file to the reply. They do not stop it, since an export has to load again."""
    asked = [*questions(found), *other_questions(org, org.rules, time.time())]
    note = "If one of these is a slip, correct the rule." if asked else ""
    asked += _units(org, time.time())
    message = replace(reply.message, facts=tuple(asked), note=note)
    return replace(reply, message=message, data={**reply.data, "questions": asked})


def _units(org: Org, now: Instant) -> list[Fact]:
    return [*unit_questions(unit_clashes(org, now)), *doubt_questions(unit_doubts(org, now))]


def whole_org(ctx: Context) -> Needs:
    """Refuses anyone who cannot see every node, because a firm file covers them all."""
    if not ctx.built_in and ctx.org.key and not all(map(ctx.sees, ctx.org.nodes)):
        raise Refused(
            "A firm file covers projects or lines that you cannot see.",
            "Run this as the operator, without --as.",
        )
    return ()


class OnFile(WritesRules):
    where = "cli"
    operator = orgless = True

    file: Annotated[Path, help_text("The firm file, in YAML.")]
    _firm: "FirmFile" = PrivateAttr()

    def prepare(self) -> None:
        self._firm = read_firm(self.file)

    def org_key(self) -> str:
        return self._firm.org.key

    def needs(self, ctx: Context) -> Needs:
        return whole_org(ctx)

    def as_new(self) -> tuple[Org, list[Mismatch]]:
        """The file's org with its numbers as the flags have them, and the questions that are left."""
        org = self._firm.org
        change, doubts = self.answered(Org(org.key), Change(tuple(org.rules)))
        org = org.put(*change.rules) if self.use_text or self.use_setting else org
        if self._firm.asks_units and (asked := doubt_questions(unit_doubts(org, time.time()))):
            raise Unconfirmed(
                "\n".join(["Nothing is loaded yet.", *(f"{label}: {text}" for label, text in asked)]),
                "Give each limit in its check's unit: nothing is converted for you. "
                "If they all are, add `units_checked: true` at the top of the file.",
            )
        return org, doubts

    def planned(self, ctx: Context) -> Plan:
        found = plan(ctx.org, self._firm.org, self._firm.unnamed, taken_ids(ctx), ctx.now)
        held = orgs.workspaces_of(ctx.tx, ctx.org.key)
        new = tuple(workspace for workspace in self._firm.workspaces if workspace not in held)
        return found._replace(change=replace(found.change, workspaces=new))


def _unlisted(found: Plan) -> str:
    return f"Not in the file, and left as they are: {listed(found.unlisted)}." if found.unlisted else ""


def _unchanged(ctx: Context, found: Plan, **data: object) -> Reply:
    units = _units(ctx.org, ctx.now)
    message = Message(text="No changes.", facts=tuple(units), note=_unlisted(found))
    return Reply(message, data | ({"questions": units} if units else {}))


class PlanFile(OnFile):
    """Shows what `apply` would propose, and changes nothing."""

    words = "plan"

    def apply(self, ctx: Context) -> Reply:
        org = self._firm.org
        if not ctx.org.key:
            reply = said(f"{org.key} is a new org: {summary(org)}.", new=True, changes=[])
            return doubted(reply, *self.as_new())
        found = self.planned(ctx)
        change, doubts = self.answered(ctx.org, found.change)
        if not change:
            return _unchanged(ctx, found, new=False, changes=[])
        change = with_replaced_rules(ctx, change)
        after = check_exactly(ctx, change)
        facts, asked = described(ctx.looking_at(after), change, None), questions(doubts)
        shifts = setting_shifts(ctx.org, after, ctx.now)
        timelines = timeline_facts(ctx.looking_at(after), change, shifts, None)
        note, units = _unlisted(found), _units(after, ctx.now)
        if asked:
            note = (
                f"`apply` stops at these questions. Correct the file. Or: {ways_out(doubts)} {note}".strip()
            )
        return Reply(
            Message("`apply` would propose", facts=(*facts, *timelines, *asked, *units), note=note),
            {"new": False, "changes": facts, "questions": [*asked, *units]}
            | ({"failed": True} if asked else {}),
        )


class Apply(OnFile):
    """Loads a firm file as a new org. After that, its differences become one proposal, to be approved."""

    words = "apply"
    writes = True

    reason: Annotated[
        Reason, help_text("Why the file changed. Those who decide on the proposal read this.")
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        whole_org(ctx)
        root = ctx.org.nodes.get(ctx.org.key)
        return [("manage" if ctx.may("manage", root) else "propose", root)] if root else []

    def apply(self, ctx: Context) -> Reply:
        if not ctx.org.key:
            return self.load(ctx)
        found = self.planned(ctx)
        change = self.agreed(ctx.org, found.change)
        if not change:
            return _unchanged(ctx, found, org=ctx.org.key, proposal=None)
        reply = propose(ctx, change, self.reason or f"From {self.file.name}")
        return replace(reply, message=replace(reply.message, note=_unlisted(found)))

    def load(self, ctx: Context) -> Reply:
        org, doubts = self.as_new()
        ctx.stored, ctx.org, ctx.subject = orgs.create(ctx.tx, org.key), org, org.key
        for workspace in self._firm.workspaces:
            orgs.claim(ctx.tx, org.key, workspace)
        ctx.details["workspaces"] = self._firm.workspaces
        reply = said(f"Loaded {org.root.title}: {summary(org)}.", org=org.key, counts=census(org))
        return doubted(reply, org, doubts)


class Export(Command):
    """Prints the org as a firm file, or writes it to FILE."""

    words = "export"
    where = "cli"

    file: Annotated[Path | None, help_text("The file to write. If left out, the YAML is printed.")] = None

    def needs(self, ctx: Context) -> Needs:
        return whole_org(ctx)

    def apply(self, ctx: Context) -> Reply:
        from storage.firm_file.dump import firm_text

        text = firm_text(ctx.org, orgs.workspaces_of(ctx.tx, ctx.org.key), ctx.now, catalogue.names())
        if self.file is None:
            return Reply(Message(code=text.rstrip("\n")), {"yaml": text})
        whole_files.write(self.file, text.encode())
        return said(f"Wrote {self.file}.", file=str(self.file))
