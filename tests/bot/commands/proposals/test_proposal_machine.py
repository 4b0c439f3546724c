"""Random people change a firm through the gate, and the model's promises hold after every step.

For a longer run with new seeds: `MACHINE_RUNS=1000 pytest -s tests/bot/commands/proposals/test_proposal_machine.py`.
"""

import os
import random
import shutil
import tempfile
from collections import Counter
from contextlib import closing
from itertools import combinations
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings, stateful
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, run_state_machine_as_test

from bot import gate
from bot.commands.context import Caller
from bot.commands.surfaces import COMMAND_LINE
from bot.tools import catalogue
from storage import audit, orgs, proposals
from storage.database import Database
from storage.firm_file.load import load
from tests.support.effort import THOROUGH
from tree.access import decide, holds
from tree.compiler import compile_rules
from tree.people import ROLES
from tree.rules import meaning
from tree.times import DAY, day_of

FIRM = """
key: acme
people: {ana: [slack:A1, teams:A2], bo: slack:B, cy: slack:C, di: slack:D, ed: slack:E, flo: slack:F, gus: slack:G}
grants: {owner: [ana], lead: [bo], admin: [gus]}
rules:
  - {id: R-01, text: Org., sets: {a: 1}, enforced: true}
  - {id: R-02, text: Org., sets: {b: 1}}
overlays:
  - {key: county, grants: {lead: [ed]}, rules: [{id: R-03, text: County., sets: {c: 1}, enforced: true}]}
  - {key: client, grants: {lead: [cy]}, rules: [{id: R-04, text: Client., sets: {b: 2}}]}
lines:
  - key: geo
    grants: {lead: [cy], member: [flo, ana]}
    rules: [{id: R-05, text: Line., sets: {d: 1}, enforced: true}]
    tasks: [{key: log, template: A log.}, {key: memo, template: A memo.}]
    groups: [{key: old, projects: [{key: P2, rules: [{id: R-06, text: Project., sets: {b: 3}}]}]}]
    projects:
      - {key: P1, uses: [county], grants: {lead: [flo]}}
      - {key: P3, restricted: true, grants: {lead: [ed, di]}, rules: [{id: R-07, text: Secret., sets: {c: 2}}]}
  - key: env
    grants: {lead: [di, {who: flo, until: 2027-06-01}], member: [ed]}
    projects: [{key: P4, uses: [client]}]
"""
START = 1_800_000_000.0
PEOPLE = ["bo", "ana", "cy", "di", "ed", "flo", "gus", "teams:A2"]
PROJECTS = ["P1", "P2", "P3", "P4"]
PLACES = [*PROJECTS, "geo", "env", "geo/old"]
HOMES = ["acme", "geo", "env", "county", "client", "geo/log", "geo/memo", *PROJECTS]
NODES = [*PLACES, "acme", "county", "client"]
RUNS = int(os.environ.get("MACHINE_RUNS", "0"))


def seeded(step):
    """Gives a step dice, to choose among what exists by then. Hypothesis repeats seeds, so the time is added."""

    def rolled(self, seed):
        step(self, random.Random(f"{seed} {self.now}"))

    rolled.__name__ = step.__name__
    return stateful.rule(seed=st.integers(0, 2**32))(rolled)


class Firm(RuleBasedStateMachine):
    def __init__(self, template, tally):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory(dir=template.parent)
        self.database = Database(Path(shutil.copytree(template, self.folder.name, dirs_exist_ok=True)))
        self.now, self.tally = START, tally
        with self.database.transaction() as tx:
            self.org = orgs.load(tx, "acme")

    def teardown(self):
        self.database.close()
        self.folder.cleanup()

    def run(self, who, words, **args):
        """Anything but a refusal escapes the gate, and fails the test."""
        command, before = gate.CATALOGUE[words].build(args), self.org
        self.now += 1
        with self.database.transaction() as tx:
            reply = gate.run(tx, command, Caller(who, COMMAND_LINE, "acme"), self.now)
            self.org = orgs.load(tx, "acme")
            proposal = proposals.get(tx, "acme", args["id"]) if words == "approve" else None
        if self.org.revision != before.revision:
            assert not reply.refusal
            self.tally[words] += 1
            Step(before, self.org, before.actor(who), words, proposal, self.now).check()
        return reply

    def attempt(self, dice, words, **args):
        """People try in turn until one is let through. Most proposals then go round for approval."""
        for who in dice.sample(PEOPLE, len(PEOPLE)):
            reply = self.run(who, words, **args)
            if not reply.refusal:
                break
        if (id := reply.data.get("proposal")) and dice.random() < 0.7 and self.go_round(dice, id):
            self.tally[words] += 1

    def go_round(self, dice, id):
        replies = (
            self.run(who, "approve", id=id, unchecked=True) for who in dice.sample(PEOPLE, len(PEOPLE))
        )
        return any(reply.data.get("state") == "approved" for reply in replies)

    def day(self, dice):
        return day_of(self.now + dice.choice([1, 3, 20]) * DAY)

    def some_rule(self, dice):
        return dice.choice(sorted({rule.name for rule in self.org.rules}))

    def ways_out(self, dice):
        return dice.choice(
            [{}, {"retire_conflicts": True}, {"except_until": self.day(dice), "reason": "Why."}]
        )

    def wording(self, dice):
        args = {"text": f"Text {dice.choice('AB')}.", "enforced": dice.random() < 0.5}
        args["sets"] = f"{dice.choice('abcdB')}={dice.choice(['1', '1.0', '2', '3'])}"
        if dice.random() < 0.2:
            args["effective"] = self.day(dice)
        if dice.random() < 0.15:
            args["overrides"] = self.some_rule(dice)
        return args | self.ways_out(dice)

    @seeded
    def defy_an_enforced_rule_for_a_while(self, dice):
        args = {"sets": f"{dice.choice('acd')}=9", "enforced": True, "except_until": self.day(dice)}
        self.attempt(dice, "rule propose", node=dice.choice(HOMES), text="Mine.", reason="Why.", **args)

    @seeded
    def add_a_rule(self, dice):
        self.attempt(dice, "rule propose", node=dice.choice(HOMES), **self.wording(dice))

    @seeded
    def edit_a_rule(self, dice):
        self.attempt(dice, "rule edit", rule=self.some_rule(dice), **self.wording(dice))

    @seeded
    def rehome_or_retire_a_rule(self, dice):
        words, args = dice.choice(
            [
                ("rule move", {"node": dice.choice(HOMES), **self.ways_out(dice)}),
                ("rule rollback", {"version": "1", **self.ways_out(dice)}),
                ("rule retire", {}),
                ("promote", {}),
            ]
        )
        self.attempt(dice, words, rule=self.some_rule(dice), **args)

    @seeded
    def change_something_else(self, dice):
        words, args = dice.choice(
            [
                ("policy propose", {"deny": dice.choice(["web.*", "none"])}),
                ("task propose", {"key": dice.choice(["log", "plan"]), "template": "Another."}),
                ("doc propose", {"title": "Terms", "text": f"Edition {dice.randrange(3)}."}),
                ("node propose", {"token_budget": dice.choice([40, 4_000])}),
            ]
        )
        self.attempt(dice, words, node=dice.choice(HOMES), **args)

    @seeded
    def attach_or_drop(self, dice):
        words, overlay = dice.choice(["overlay use", "overlay drop"]), dice.choice(["county", "client"])
        self.attempt(dice, words, overlay=overlay, node=dice.choice(PLACES), **self.ways_out(dice))

    @seeded
    def ask_for_an_exception(self, dice):
        args = {"until": self.day(dice), "reason": "Why.", "keep": dice.choice(["", "", "1"])}
        self.attempt(dice, "exception request", rule=self.some_rule(dice), node=dice.choice(NODES), **args)

    @seeded
    def decide_an_old_one(self, dice):
        with self.database.transaction(writes=False) as tx:
            id = dice.choice([proposal.id for proposal in proposals.waiting(tx, "acme")] or ["P-1"])
        self.run(dice.choice(PEOPLE), "proposal", id=id)
        if dice.random() < 0.5:
            self.go_round(dice, id)
            return
        alone = {"alone": "Nobody is in.", "unchecked": True}
        words, args = dice.choice([("approve", alone), ("reject", {"reason": "No."}), ("withdraw", {})])
        self.attempt(dice, words, id=id, **args)

    @seeded
    def move(self, dice):
        node, to = dice.choice([*PROJECTS, "geo/old"]), dice.choice(["geo", "env", "geo/old"])
        self.attempt(dice, "move", node=node, to=to, **self.ways_out(dice))

    @seeded
    def archive_or_wall(self, dice):
        words = dice.choice(["archive", "unarchive", "unarchive", "close", "restrict", "unrestrict"])
        args = self.ways_out(dice) if words == "unarchive" else {}
        self.attempt(dice, words, node=dice.choice([*PROJECTS, "geo"]), **args)

    @seeded
    def grant(self, dice):
        role, until = dice.choice(["lead", *ROLES]), dice.choice([None, self.day(dice)])
        self.attempt(
            dice, "grant", person=dice.choice(PEOPLE), role=role, node=dice.choice(NODES), until=until
        )

    @seeded
    def change_a_role(self, dice):
        person, role, until = dice.choice(PEOPLE), dice.choice(list(ROLES)), self.day(dice)
        words, args = dice.choice(
            [
                ("deny", {"person": person, "until": until}),
                ("revoke", {"person": person, "role": dice.choice(["lead", "deny"])}),
                ("delegate", {"person": person, "until": until}),
                ("break-glass", {"role": role, "reason": "Urgent."}),
            ]
        )
        self.attempt(dice, words, node=dice.choice(NODES), **args)

    @seeded
    def let_time_pass(self, dice):
        if self.org.exemptions and dice.random() < 0.3:
            self.attempt(dice, "exception end", id=dice.choice(sorted(self.org.exemptions.by_id)))
        self.now += dice.choice([0.5, 2, 10]) * DAY
        for words in ("proposals", "waiting", "exceptions"):
            assert not self.run(dice.choice(PEOPLE), words).refusal
        if dice.random() < 0.5:
            with self.database.transaction() as tx:
                upkeep = gate.run(tx, gate.CATALOGUE["upkeep"](), Caller.system("acme"), self.now)
            assert not upkeep.refusal

    @invariant()
    def prompts_keep_the_promises(self):
        for node in self.org.nodes:
            if node.kind in ("line", "project"):
                for task in (None, *self.org.children(self.org.line_of(node), "task")):
                    self.tally.update(check_prompt(self.org, node, task, self.now))

    @invariant()
    def the_log_verifies(self):
        with self.database.transaction(writes=False) as tx:
            audit.verify(audit.links(tx, "acme"))


def homes_reaching(org, node, *tasks):
    return {key for place in (*org.path(node), *tasks) for key in (place.key, *place.uses)}


def exceptions_over(org, node):
    return [exemption for exemption in org.exemptions if org.within(node, exemption.home)]


def check_prompt(org, node, task, now):
    """Yields a word for each case of interest that it met."""
    supplied = compile_rules(org, node, now, task).rules
    for one, other in combinations((rule.setting for rule in supplied if rule.setting), 2):
        assert one.key != other.key or meaning(one.value) == meaning(other.value), (node.key, one, other)
    if node.state == "archived":  # it answers nothing, and is checked when it is restored
        return
    excepted = exceptions_over(org, node)
    live = {exemption.rule for exemption in excepted if exemption.live(now)}
    lapsed = {exemption.rule for exemption in excepted if exemption.over(now)}
    for home in homes_reaching(org, node, *filter(None, [task])):
        for enforced in (rule for rule in org.rules_at(home, now) if rule.enforced and rule not in supplied):
            if enforced.name in live:
                yield "excused"
                continue
            # The one other way out: an exception kept it apart from another enforced rule, and has ended.
            winners = [other for other in supplied if other.enforced and other.clashes(enforced)]
            assert any({enforced.name, winner.name} & lapsed for winner in winners), (node.key, enforced)
            yield "set aside after a lapse"


class Step:
    """One change of the org, judged by the rights that people held just before it."""

    def __init__(self, before, after, actor, words, proposal, now):
        self.before, self.after, self.actor, self.words, self.now = before, after, actor, words, now
        self.proposal = proposal

    def check(self):
        self.approvals_were_somebody_elses()
        self.enforced_rules_left_with_their_homes_consent()
        self.nobody_gained_more_than_the_grantor_had()

    def may(self, who, action, key):
        node = self.before.nodes[key]
        restored = node.state == "archived" != self.after.nodes[key].state
        return bool(
            decide(
                self.before,
                self.before.actor(who),
                action,
                self.after.nodes[key] if restored else node,
                self.now,
            )
        )

    def consented(self, key):
        course = self.proposal.course if self.proposal else None
        signers = (
            [who for who in course.signers if course.alone or who != self.proposal.author] if course else []
        )
        return any(self.may(who, "approve", key) for who in signers)

    def approvals_were_somebody_elses(self):
        for version in self.after.rules.since(self.before.rules)[0]:
            assert self.words == "approve" and version.author == self.proposal.author
            assert version.break_glass or not self.before.same_person(version.author, version.approver)
            assert self.consented(version.home)
        for exemption in self.after.exemptions.since(self.before.exemptions)[0]:
            if exemption.ends > self.now:
                assert self.proposal.course.alone or exemption.requester != exemption.approver
                assert self.consented(self.after.history(exemption.rule)[-1].home)
        if self.proposal and self.proposal.course.verdict:
            assert holds(self.before, self.actor, "owner", self.before.root, self.now)

    def enforced_rules_left_with_their_homes_consent(self):
        for project in (
            node for node in self.after.nodes if node.kind == "project" and node.state != "archived"
        ):
            was = compile_rules(self.before, self.before.nodes[project.key], self.now).rules
            compiled = compile_rules(self.after, project, self.now)
            still = {rule.id for rule in (*compiled.rules, *(loser.rule for loser in compiled.set_aside))}
            for gone in (rule for rule in was if rule.enforced and rule.id not in still):
                assert self.words == "exception end" or self.consented(gone.home), (project.key, gone)

    def nobody_gained_more_than_the_grantor_had(self):
        before, now = self.before, self.now
        for grant in self.after.grants.since(before.grants)[0]:
            node = before.nodes[grant.home]
            assert self.may(self.actor.id, "grant", grant.home)
            if grant.role != "deny" and not holds(before, self.actor, "owner", node, now):
                assert ROLES[grant.role] <= ROLES["lead"]
                last_moment = grant.ends - 1 if grant.ends else now + 10_000 * DAY
                assert any(
                    mine.principal == self.actor.id and mine.role == "lead" and mine.live(last_moment)
                    for above in before.path(node)
                    for mine in before.grants.at(above.key)
                )
        if self.words not in ("break-glass", "approve", "unarchive"):
            for node in self.after.nodes:
                for action in ROLES["lead"]:
                    if decide(self.after, self.actor, action, node, now):
                        assert self.may(self.actor.id, action, node.key), (self.words, action, node.key)


def test_the_promises_hold_whatever_people_do(tmp_path):
    (tmp_path / "firm.yaml").write_text(FIRM)
    org, tally = load(tmp_path / "firm.yaml", START, catalogue.names()).org, Counter()
    with closing(Database(tmp_path / "template")) as database, database.transaction() as tx:
        orgs.save(tx, orgs.create(tx, "acme"), org, START)
    run_state_machine_as_test(
        lambda: Firm(tmp_path / "template", tally),
        settings=settings(
            max_examples=RUNS or (15 if THOROUGH else 6),
            stateful_step_count=40,
            derandomize=not RUNS,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    print(tally)
    assert tally["approve"] >= 50
    for words in ("rule propose", "rule edit", "overlay use", "exception request", "move", "grant"):
        assert tally[words], f"No `{words}` landed"
    assert tally["excused"] and tally["set aside after a lapse"]
