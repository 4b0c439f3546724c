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
from bot.commands.proposals import create
from bot.commands.proposals.change_facts import described
from bot.commands.proposals.rule_changes import RuleEdit, RuleMove, RulePropose, RuleRetire, RuleRollback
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
from tree.times import start_of

SEEDS, STEPS, DAYS = range(12), 12, 8
CALENDAR = [date(2090, 1, 1) + timedelta(days) for days in range(DAYS)]
LAYERS = {  # nearest first
    "26GT301": ["26GT301", "county-roads", "geo", "acme"],
    "26GT302": ["26GT302", "geo", "acme"],
    "26EN201": ["26EN201", "acme"],
}
HOMES = ["26GT301", "26GT302", "county-roads", "geo", "acme"]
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
        for label, text in facts:
            name, verb = re.search(r"R-\d+", label)[0], label.split()[0]
            home = re.findall(r"(?:project|line|overlay|org) ([\w-]+)", label)[-1]
            days, first = self.days.setdefault(name, [None] * DAYS), today
            dates = [CALENDAR.index(date.fromisoformat(one)) for one in re.findall(r"2090\S+", label)]
            if dates:
                first = dates[-1] + (verb == "Retire")
            quoted = WORDING.findall(text.partition("Calls off")[0])
            if verb == "Put":
                days[dates[0] :] = [days[dates[0] - 1]] * (DAYS - dates[0])
            elif verb in ("Edit", "Move") and (was := before[name][first]):
                leaves = label.split()[3] if verb == "Move" else home
                assert was == Limit(leaves, *quoted[0]), "the card misquotes what gives way"
            elif verb == "Retire" and (was := days[max(first - 1, today)]):
                assert was == Limit(home, *quoted[0]), "the card misquotes what retires"
            days[first:] = [None if verb == "Retire" else Limit(home, *quoted[-1])] * (DAYS - first)
            self.heirs[name] = "".join(re.findall(r"holds until (R-\d+)", text))
            if verb == "Retire" and "Calls off" in text:
                self.cut_short.add(name)
        shown = {found[0] for _, text in facts for found in WORDING.findall(text)}
        for name, days in before.items():
            pairs = zip(days[today:], self.days[name][today:], strict=True)
            assert {old.value for old, new in pairs if old and old != new} <= shown, "a limit goes unnamed"

    def limits(self, project, day):
        """The highest enforced rule for each key, or else the nearest."""
        here = [days[day] for home in LAYERS[project] for days in self.days.values() if _at(days[day], home)]
        ranked = [*reversed(here), *(one for one in here if one.enforced)]
        return {one.key: one.value for one in ranked if one.key}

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
            approved_for_part = new.home == "county-roads" and old.home == "geo"
            for homes in LAYERS.values():
                assert old.home not in homes or new.home in homes or approved_for_part, f"{name} leaves a gap"


def _at(limit, home):
    return limit and limit.home == home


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
            RuleRollback(rule=name, version=str(rng.choice(org.history(name)).version), **resolving),
        ]
    )


def limits(org, project, day):
    rules = compile_rules(org, org.nodes[project], noon(day)).rules
    return {one.setting.key: one.setting.value for one in rules if one.setting and "hot" in one.setting.key}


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
    return proposed


def test_no_limit_changes_on_any_day_or_project_unless_the_card_said_so(acme, proposed, tmp_path):
    seen, file = Counter(), tmp_path / "export.yaml"
    with closing(database_of(acme.home)) as database, database.transaction(writes=False) as tx:
        firm = orgs.load(tx, "acme")
        for seed in SEEDS:
            rng, org, model, today = random.Random(seed), firm, Model(), 0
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
                if not getattr(command, "retire_conflicts", False):
                    assert all(model.heirs[name] for name in others), "it touches an unrelated rule"
                model.read(facts, today)
                model.check_replacements(today)
                org = landed(org, change, ctx.now)
                seen.update(label.split()[0] for label, _ in facts)
                expected = {(at, day): model.limits(at, day) for at in LAYERS for day in range(today, DAYS)}
                assert {key: limits(org, *key) for key in expected} == expected
            file.write_text(firm_text(org, [], ctx.now, catalogue.names()))
            copy = load(file, ctx.now, catalogue.names()).org
            assert not completed(org, plan(org, copy, (), (), ctx.now).change, ctx.now)
            expected = {key: value for key, value in expected.items() if key[1] >= today}
            assert {key: limits(copy, *key) for key in expected} == expected
    assert min(seen[verb] for verb in ("Add", "Edit", "Move", "Retire", "Keep", "Put")) >= 4, seen
