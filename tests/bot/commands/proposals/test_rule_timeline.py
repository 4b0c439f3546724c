"""Whatever is scheduled, edited, moved, retired or brought back, the limit in force is the one that the cards gave."""

import random
import re
from collections import Counter
from contextlib import closing
from datetime import date, timedelta
from typing import NamedTuple

import pytest

from bot.commands.catalogue import CATALOGUE
from bot.commands.context import Caller, Context
from bot.commands.proposals import create, exceptions
from bot.commands.proposals.change_facts import described
from bot.commands.proposals.exceptions import ExceptionRequest
from bot.commands.proposals.rule_changes import RuleEdit, RuleMove, RulePropose, RuleRetire, RuleRollback
from bot.commands.proposals.timeline_facts import timeline_facts
from bot.commands.rules.show import Rules
from bot.messages import Message, Reply
from bot.tools import catalogue
from storage import orgs
from storage.firm_file.dump import firm_text
from storage.firm_file.load import load
from tests.support.world import database_of
from tree.changes import landed
from tree.compiler import compile_rules
from tree.errors import Refused
from tree.firm_diff import plan
from tree.replacements import completed
from tree.setting_timelines import setting_shifts
from tree.times import start_of

SEEDS, STEPS, DAYS = range(14), 12, 8
CALENDAR = [date(2090, 1, 1) + timedelta(days) for days in range(DAYS)]
LAYERS = {  # nearest first
    "26GT301": ["26GT301", "county-roads", "geo", "acme"],
    "26GT302": ["26GT302", "geo", "acme"],
    "26EN201": ["26EN201", "acme"],
}
TASK = "density-report"
HOMES = ["26GT301", "26GT302", "county-roads", "geo", f"geo/{TASK}", "acme"]
PLACES = {  # each with the names that a card may give it, nearest first
    ("26GT301", TASK): [f"26GT301 for {TASK}", "26GT301", f"geo for {TASK}", "geo", "acme"],
    ("26GT301", ""): ["26GT301", "geo", "acme"],
    ("26GT302", TASK): [f"26GT302 for {TASK}", "26GT302", f"geo for {TASK}", "geo", "acme"],
    ("26GT302", ""): ["26GT302", "geo", "acme"],
    ("26EN201", ""): ["26EN201", "env", "acme"],
}
WORDING = re.compile(r"Hot water must reach (\d+)\.(?: \((?:(hot\.\w+)=\d+)?[,; ]*(enforced)?\))?")


class Limit(NamedTuple):
    home: str
    value: str
    key: str
    enforced: str


def noon(day):
    return start_of(CALENDAR[day]) + 43_200


class Model:
    """Each rule's wording on each day, known only from the cards."""

    def __init__(self):
        self.days, self.heirs = {}, {}
        self.cut_short = set()  # the rules that were replaced for a scheduled wording, not for their last

    def read(self, facts, today):
        before = {name: list(days) for name, days in self.days.items()}
        for label, text in (fact for fact in facts if "xception" not in fact[0]):
            name, verb = re.search(r"R-\d+", label)[0], label.split()[0]
            home = re.findall(r"(?:project|line|overlay|org|task type) ([\w/-]+)", label)[-1]
            days, first = self.days.setdefault(name, [None] * DAYS), today
            dates = [CALENDAR.index(date.fromisoformat(one)) for one in re.findall(r"2090\S+", label)]
            if dates:
                first = dates[-1] + (verb == "Retire" and "before it starts" not in label)
            quoted = WORDING.findall(text.partition("Calls off")[0])
            if verb == "Put":
                if dates[1:] and dates[0] > today:
                    days[dates[0] :] = [days[dates[0] - 1]] * (DAYS - dates[0])
            elif verb in ("Edit", "Move") and (was := before[name][first]):
                leaves = label.split()[3] if verb == "Move" else home
                assert was == Limit(leaves, *quoted[0]), "the card misquotes what gives way"
            elif verb == "Retire" and (was := days[max(first - 1, today)]):
                assert was == Limit(home, *quoted[0]), "the card misquotes what retires"
            days[first:] = [None if verb == "Retire" else Limit(home, *quoted[-1])] * (DAYS - first)
            self.heirs[name] = "".join(re.findall(r"(?:holds until|called off, as) (R-\d+)", text))
            if verb == "Retire" and "Calls off" in text:
                self.cut_short.add(name)
        shown = {found[0] for _, text in facts for found in WORDING.findall(text)}
        for name, days in before.items():
            pairs = zip(days[today:], self.days[name][today:], strict=True)
            assert {old.value for old, new in pairs if old and old != new} <= shown, "a limit goes unnamed"

    def check_replacements(self, today):
        """A rule that holds until another replaces it ends only where that one is there to take over."""
        for name, heir in self.heirs.items():
            last = max((day for day in range(today, DAYS) if self.days[name][day]), default=None)
            if not heir or last is None:
                continue
            old, new = self.days[name][last], self.days[heir][last + 1]
            assert new and (new.key == old.key or name in self.cut_short), (
                f"{name} ends with nothing in its place"
            )
            approved_for_part = TASK in new.home or (new.home == "county-roads" and old.home == "geo")
            for homes in LAYERS.values() if name not in self.cut_short else ():
                assert old.home not in homes or new.home in homes or approved_for_part, f"{name} leaves a gap"


def read_timeline(text, today):
    """The value on each day from today."""
    days = []
    for step in text.removeprefix("now ").removesuffix(" from now on").split(", "):
        value, _, day = step.partition(" from ")
        first = int(day.removesuffix(" January")) - 1 - today if day else 0
        days[first:] = [None if value == "not set" else value] * (DAYS - today - first)
    return days


def check_timelines(lines, facts, before, after, today):
    """Each line agrees with `rules --at`. Without one, nothing changes, or just what the rule says, at once."""
    said = {}
    for label, text in lines:
        key, places = label.split(" in ")
        said.setdefault(key, {}).update(dict.fromkeys(places.split(", "), text))
    for place, names in PLACES.items():
        for key in ("hot.min", "hot.tap"):
            was, becomes = ([day.get(key) for day in days[place]] for days in (before, after))
            text = next((said[key][name] for name in names if name in said.get(key, ())), "no change")
            if text != "no change":
                new, old = text.removesuffix(")").split(" (was: ")
                assert (read_timeline(old, today), read_timeline(new, today)) == (was, becomes), place
            elif was != becomes:
                assert key not in said and len(set(was)) == len(set(becomes)) == 1, place
                assert becomes[0] is None or f"{key}={becomes[0]}" in str(facts), place


def rules_at(ctx, org, today, monkeypatch):
    """The settings that `rules --at` gives for each place, on each day from today."""
    monkeypatch.setattr(orgs, "load_revision", lambda *_: org)
    monkeypatch.setattr(orgs, "load", lambda *_: org)
    ctx = Context(ctx.tx, org, ctx.caller, ctx.now, CATALOGUE)

    def settings(node, task, day):
        rules = Rules(node=node, task=task, at=str(day)).apply(ctx).data["rules"]
        return {key: value for rule in rules for key, value in rule["sets"].items()}

    return {place: [settings(*place, day) for day in CALENDAR[today:]] for place in PLACES}


def any_command(rng, org, model, today, value):
    words = {"text": f"Hot water must reach {value}.", "sets": f"hot.min={value}", "new_key": True}
    resolving = {"retire_conflicts": rng.random() < 0.7}
    day = {"effective": CALENDAR[rng.randrange(today, DAYS - 1)]}
    when = day if model.days and rng.random() < 0.85 else {}
    used = [one.home for days in model.days.values() for one in days[-1:] if one]
    home = rng.choice(used if used and rng.random() < 0.7 else HOMES)
    new = RulePropose(node=home, enforced=rng.random() < 0.15, **words, **resolving, **when)
    if len(model.days) < 2 or rng.random() < 0.25:
        return new
    heirs = [name for name in model.heirs.values() if name]
    name = rng.choice(heirs if heirs and rng.random() < 0.6 else list(model.days))
    excused = rng.choice(["26GT301", "26GT302", "geo"])
    if rng.random() < 0.15:
        return ExceptionRequest(rule=name, node=excused, reason="Old stock.", until=day["effective"])
    return rng.choice(
        [
            RuleEdit(rule=name, **words, **resolving),
            RuleEdit(rule=name, **words, **resolving, **day),
            RuleEdit(rule=name, **words, **resolving, current=True),
            RuleEdit(rule=name, **resolving, **day),
            RuleEdit(rule=name, **resolving, **day),
            RuleEdit(rule=name, **resolving, **when, enforced=rng.random() < 0.5),
            RuleEdit(rule=name, **words | {"sets": "none"}),
            RuleEdit(rule=name, **words | {"sets": f"hot.tap={value}"}, current=rng.random() < 0.3),
            RuleMove(rule=name, node=rng.choice(HOMES), **resolving),
            RuleMove(rule=name, node=rng.choice(HOMES), **resolving),
            RuleRetire(rule=name),
            ExceptionRequest(rule=name, node=excused, reason="Contract.", until=day["effective"], keep="1"),
            RuleRollback(rule=name, version="1", **resolving),
            RuleRollback(rule=name, version=str(rng.choice(org.history(name)).version), **resolving),
        ]
    )


def limits(org, today):
    days = [(org.nodes[project], noon(day)) for project in LAYERS for day in range(today, DAYS)]
    return [{rule.setting for rule in compile_rules(org, *day).rules} for day in days]


@pytest.fixture
def proposed(monkeypatch):
    """The changes that passed the exact check, in place of stored proposals."""
    proposed = []

    def propose(ctx, change, *_):
        change = create.with_replaced_rules(ctx, change)
        create.check_exactly(ctx, change)
        proposed.append(change)
        return Reply(Message())

    monkeypatch.setattr(create, "propose", propose)
    monkeypatch.setattr(exceptions, "propose", propose)
    return proposed


def test_no_limit_changes_on_any_day_or_project_unless_the_card_said_so(
    acme, proposed, tmp_path, monkeypatch
):
    seen, file = Counter(), tmp_path / "export.yaml"
    with closing(database_of(acme.home)) as database, database.transaction(writes=False) as tx:
        firm = orgs.load(tx, "acme")
        for seed in SEEDS:
            rng, org, model, today = random.Random(seed), firm, Model(), 0
            known = rules_at(Context(tx, org, Caller("quality"), noon(0), CATALOGUE), org, 0, monkeypatch)
            print("Seed", seed)
            for value in range(50, 50 + STEPS):
                today += today < 3 and rng.random() < 0.1
                ctx = Context(tx, org, Caller("quality"), noon(today), CATALOGUE)
                command = any_command(rng, org, model, today, value)
                try:
                    command.apply(ctx)
                except Refused:
                    continue
                change = proposed.pop()
                facts = described(ctx, change, None)
                print(today, command.words, command.model_dump(exclude_unset=True), *facts, sep="\n  ")
                assert completed(org, change, ctx.now) == change, "it could not be approved"
                others = {rule.name for rule in change.rules[1:] if rule.name != change.rules[0].name}
                if not getattr(command, "retire_conflicts", False) and "Put off" not in str(facts):
                    assert all(model.heirs[name] for name in others), "it touches an unrelated rule"
                model.read(facts, today)
                model.check_replacements(today)
                after = landed(org, change, ctx.now)
                lines = timeline_facts(ctx, change, setting_shifts(org, after, ctx.now), None)
                print(*lines, sep="\n")
                before = {place: days[today - DAYS :] for place, days in known.items()}
                org, known = after, rules_at(ctx, after, today, monkeypatch)
                check_timelines(lines, facts, before, known, today)
                seen.update(label.split()[0] for label, _ in facts)
                seen.update([command.words] if lines else [])
                seen.update("task" for label, _ in lines if TASK in label)
            file.write_text(firm_text(org, [], ctx.now, catalogue.names()))
            copy = load(file, ctx.now, catalogue.names()).org
            assert not completed(org, plan(org, copy, (), (), ctx.now).change, ctx.now)
            assert limits(copy, today) == limits(org, today)
    kinds = "Add", "Edit", "Move", "Retire", "Keep", "Put", "rule rollback", "exception request", "task"
    assert min(seen[kind] for kind in kinds) >= 3, seen
