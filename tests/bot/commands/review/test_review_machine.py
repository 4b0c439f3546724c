"""People draft, edit, submit, return, accept and recall at random, through the gate and onto a real folder.

In some runs documents are signed in steps, and handed about. A naive model follows along,
and what the record promises is checked after every fourth step, or every step with CI=true or new seeds.
For a longer run with new seeds: `MACHINE_RUNS=300 pytest -s tests/bot/commands/review/test_review_machine.py`.
"""

import json
import os
import random
import re
import shutil
from collections import Counter
from dataclasses import dataclass, replace

from hypothesis import HealthCheck, Phase, settings, stateful
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, run_state_machine_as_test

from bot import gate
from bot.commands.context import Caller
from bot.commands.identities import OPERATOR
from bot.commands.records.evidence_contents import gather
from bot.commands.review.queue import waiting_deliverables
from bot.commands.review.unfinished import waiting_for_author
from bot.commands.slow import SlowContext
from bot.commands.surfaces import COMMAND_LINE
from bot.runtime.phases import run_phases_blocking
from storage import answers, deliverables, outbox, requests
from storage.database import Database
from tests.support.effort import THOROUGH
from tree.times import DAY

START = 1_800_000_000.0
RUNS = int(os.environ.get("MACHINE_RUNS", "0"))
FIRM = """
key: acme
people: {{ana: slack:A, bo: slack:B, cy: slack:C, di: slack:D, ed: slack:E}}
grants: {{owner: [ana], lead: [bo]}}
lines:
  - key: geo
    storage_root: {share}
    key_pattern: "{{YY}}GT{{NNN}}_{{Name}}"
    grants: {{reviewer: [cy, di], member: [ed]}}
    rules: [{{id: R-01, text: Reach 95 %., sets: {{compaction.min: 95}}}}]
    tasks: [{{key: lift, deliverable: {spec}}}]
"""
MAKERS = ["ed", "ed", "di"]  # cy never has a hand in anything, and so may review it all


STEPS = [{"name": "Manager", "by": "reviewer"}, {"name": "Partner", "by": "lead", "when": "compaction < 98"}]


def spec(slump, steps=()):
    fields = [{"key": "compaction", "unit": "%"}, {"key": "slump", "unit": "in"}, "remarks"]
    checks = [
        {"name": "Compaction", "test": 'compaction >= setting("compaction.min")'},
        {"name": "Slump", "test": f"slump <= {slump}"},
    ]
    return json.dumps(
        {
            "naming": "Reports/DR-{NNN}",
            "review_minutes": 10,
            "fields": fields,
            "checks": checks,
            "review": steps,
        }
    )


@dataclass
class Revision:
    """What the model knows. `version` and `most_slump` are the rule and the check that judged its values."""

    id: str
    compaction: int
    slump: int
    version: int
    most_slump: int
    maker: str
    state: str = "open"
    minutes: int = 0
    passed_over: tuple = ()
    submitted: bool = False
    tampered: bool = False  # its draft was changed in the folder
    source_edited: bool = False
    recall: str = ""  # the reason that its card owes
    dropped: tuple = ()  # words of the warnings that it owes about people's edits
    unanswered: bool = False  # it was returned, and no revision has been made or signed since
    signers: tuple = ()  # of the steps that are signed, since it was made or recalled
    ever_signed: tuple = ()


def promise(check):
    """Checking the promises takes three times as long as the step before it."""
    return stateful.precondition(lambda office: THOROUGH or RUNS or office.steps % 4 == 0)(invariant()(check))


class Office(RuleBasedStateMachine):
    def __init__(self, root, tally):
        super().__init__()
        self.root, self.tally, self.now, self.steps = root, tally, START, 0
        self.database = Database(shutil.copytree(root / "template", root / "home"))
        self.job = self.folder = root / "share/26GT301_Road"
        (self.job / "Reports").mkdir(parents=True)
        self.documents = []  # each a list of revisions
        self.by_hand, self.limits, self.most_slump = set(), {1: 95}, 8
        self.version, self.paused, self.chained = 1, False, False
        self.holders = {}  # who was given a step, by the revision and the step's place
        self.signed_last = {}  # the place of each document's last signed revision, by its first id
        self.replies = {}

    def teardown(self):
        try:
            assert not self.run("", "audit verify").refusal
        finally:
            self.database.close()
            shutil.rmtree(self.root / "home")
            self.folder.rename(self.job)  # the template knows this very folder
            for inside in self.job.iterdir():
                shutil.rmtree(inside) if inside.is_dir() else inside.unlink()

    def run(self, who, words, **args):
        """As the command line does: slow work between transactions, and then the filing."""

        def through_gate(phase):
            with self.database.transaction(phase.writes) as tx:
                return gate.run_phase(tx, phase, Caller(who or OPERATOR, COMMAND_LINE, "acme"), self.now)

        now = run_phases_blocking(
            gate.CATALOGUE[words].build(args),
            through_gate,
            SlowContext(self.database),
        )
        if id := now.data.get("to_file"):
            self.run("", "refile", id=id)
        return now

    def land(self, words, **args):
        proposal = self.run("ed", words, **args).data["proposal"]
        assert self.run("bo", "approve", id=proposal, unchecked=True).data["state"] == "approved"

    @property
    def away(self):
        return self.folder != self.job

    def revisions(self, *states):
        return [(doc, one) for doc in self.documents for one in doc if not states or one.state in states]

    def verdict(self, one, version, most_slump):
        return "PASS" if one.compaction >= self.limits[version] and one.slump <= most_slump else "FAIL"

    def steps_of(self, one):
        """The law: only values that code has read can spare a document its second step."""
        if not self.chained:
            return [""]
        return ["Manager", "Partner"] if one.submitted or one.compaction < 98 else ["Manager"]

    def may_sign(self, document, one):
        """Who may take its next step. bo is the only lead, and so is kept for the step that needs one."""
        if one.signers:
            return {"bo"}
        able = {"cy", "di"} - {each.maker for each in document[: document.index(one) + 1]}
        return able if "Partner" in self.steps_of(one) else able | {"bo"}

    def holder(self, document, one):
        named = self.holders.get((one.id, len(one.signers)))
        return named if named in self.may_sign(document, one) else None

    def made(self, document, revision):
        for one in document:
            one.state = "superseded" if one.state == "open" else one.state
        for one in (*document, revision):
            one.unanswered = False
        revision.source_edited, revision.recall = document[-1].source_edited, document[-1].recall
        revision.dropped = self.dropped(document[-1], revision)
        for (id, step), who in list(self.holders.items()):
            if id == document[-1].id:
                self.holders[revision.id, step] = who
        document.append(revision)
        self.tally["lost a FAIL"] += bool(self.lost(document, revision))
        self.check_what_signers_are_shown(document, revision)
        card = self.card(revision).text
        for warning in self.changed_grounds(revision):
            assert warning in card
            self.tally["warned from the start"] += 1

    def check_what_signers_are_shown(self, document, revision):
        shown = {
            label: text for label, text in self.card(revision).facts if label.startswith("Changed since")
        }
        last = {who for one in document for who in one.ever_signed if self.chained}
        names = {label: label.split()[2:-3:2] for label in shown}  # Changed since A and B signed revision 1
        assert sorted(who for some in names.values() for who in some) == sorted(last)
        for who in last:
            [(label, changes)] = [pair for pair in shown.items() if who in names[pair[0]]]
            one = document[int(label.rpartition(" ")[2]) - 1]
            assert who in one.ever_signed
            if not (one.submitted or revision.submitted):
                assert (f"{one.compaction} → {revision.compaction}" in changes) == (
                    one.compaction != revision.compaction
                )
            self.tally["shown what changed"] += 1

    def dropped(self, last, revision):
        carried = () if last.state == "accepted" else last.dropped
        if revision.submitted:
            mine, draft, edit = self.job / "mine.md", self.filed_draft(last), "Changed in the folder"
            if last.tampered and mine.read_text().count(edit) < draft.read_text().count(edit):
                return (*carried, "was made from another file")
            return carried
        warnings = {
            "drops the edits submitted": last.submitted,
            "Added: Changed in the folder": last.tampered and not self.away,
            "any made by hand in": self.away and self.filed_draft(last),
        }
        return (*carried, *(words for words, due in warnings.items() if due))

    def lost(self, document, one):
        """The law: words that it owes for each revision that was no known pass, from the last accepted on."""

        def fails(each):
            checks = {"c": each.compaction < self.limits[each.version], "s": each.slump > each.most_slump}
            return {name for name, failed in checks.items() if failed and not each.submitted}

        place, owed = document.index(one), []
        for number in range(place, 0, -1):
            earlier, later = document[number - 1], document[number]
            if earlier.submitted and {each.maker for each in document[number : place + 1]} != {earlier.maker}:
                owed.append(f"Revision {number} (by {earlier.maker}) was a file that code did not check")
                self.tally["replaced another's file"] += 1
            if fails(earlier) - fails(one):
                owed += [f"Revision {number} (by {earlier.maker}) was FAIL"]
                owed += [f"Revision {number + 1} (by {later.maker})"] if not fails(later) else []
                if earlier.compaction != later.compaction:
                    owed.append(f"{earlier.compaction} → {later.compaction}")
            if earlier.state == "accepted":
                break
        return owed

    def failing_today(self, document, one):
        """The law: it may not be without a failure that earlier values have only under today's limits."""

        def fails(each, version, most_slump):
            checks = {"c": each.compaction < self.limits[version], "s": each.slump > most_slump}
            return {name for name, failed in checks.items() if failed and not each.submitted}

        today = self.version, self.most_slump
        for earlier in reversed(document[: document.index(one)]) if not one.submitted else ():
            if (
                fails(earlier, *today)
                - fails(earlier, earlier.version, earlier.most_slump)
                - fails(one, *today)
            ):
                return [f"the values of revision {document.index(earlier) + 1} would be FAIL"]
            if earlier.state == "accepted":
                break
        return []

    def card(self, one):
        return self.run("bo", "answer", id=one.id).more[0]

    def correction(self, document):
        returned = document[-1].state == "returned"
        return "A correction was tried" if returned else "This has been corrected since"

    def changed_grounds(self, one):
        then = self.verdict(one, one.version, one.most_slump)
        now = self.verdict(one, self.version, self.most_slump)
        whose = "which this file may have changed," if one.submitted else "The verdict"
        warnings = {
            f"R-01 v{one.version} is now v{self.version}": one.version != self.version,
            f"is now (slump <= {self.most_slump})": one.most_slump != self.most_slump,
            f"{whose} would now be {now}": then != now,
            "It fails ": then != now == "FAIL" and not one.submitted,
            "in this file was not checked": one.submitted and one.version != self.version,
            "was edited or deleted": one.source_edited,
        }
        return [*one.dropped, *(warning for warning, due in warnings.items() if due)]

    def filed(self, id):
        """Each copy that has reached the folder, and its text there."""
        with self.database.transaction(writes=False) as tx:
            copies = deliverables.filings_of(tx, id).values()
        assert self.away or all(copy.filed for copy in copies)
        return {copy.copy: (self.folder / copy.path).read_text() for copy in copies if copy.filed}

    @stateful.initialize(chained=st.booleans())
    def begin(self, chained):
        if chained:
            self.chained, steps = True, "Manager by reviewer, then Partner by lead if compaction < 98"
            self.land("task review", node="geo", key="lift", steps=steps)
        self.draft(random.Random(0))

    @stateful.rule(seed=st.integers(0, 2**32))
    def act(self, seed):
        """One rule with dice, since Hypothesis leaves many of a machine's rules out of each run."""
        self.now += 1
        self.steps += 1
        self.replies.clear()
        dice = random.Random(f"{seed} {self.steps}")
        work = [self.edit, self.submit, self.accept, self.send_back, self.recall]
        dice.choice(
            [
                *work,
                *work,
                self.draft,
                self.submit_another_document,
                self.tamper,
                self.sign_behind_a_correction,
                self.edit_a_source,
                self.change_rule,
                self.change_check,
                self.upset,
                self.upset,
                self.step_the_clock,
                *([self.sign_out_of_turn, self.hand_on, self.accept] if self.chained else []),
            ]
        )(dice)

    def draft(self, dice):
        values = {"compaction": dice.randint(95, 99), "slump": dice.randint(3, 7), "remarks": "None"}
        maker = dice.choice(MAKERS)
        reply = self.run(maker, "fill", task="lift", node="26GT301", values=json.dumps(values))
        assert bool(reply.refusal) == self.paused
        if self.paused:
            return
        if self.away:
            assert reply.data["failed"]
            self.move_folder()
            reply = self.run(maker, "finish", id=reply.data["answer"])
            self.tally["finished"] += 1
        first = Revision(
            reply.data["answer"], values["compaction"], values["slump"], self.version, self.most_slump, maker
        )
        self.documents.append([first])

    def edit(self, dice, chosen=None):
        document, one = chosen or dice.choice(self.revisions())
        values = {"compaction": dice.randint(95, 99), "slump": one.slump, "remarks": "Edited"}
        args = {"task": "lift", "node": "26GT301", "revises": one.id, "values": json.dumps(values)}
        maker = dice.choice(MAKERS)
        reply = self.run(maker, "fill", **args)
        assert bool(reply.refusal) == (self.paused or one is not document[-1])
        if not reply.refusal:
            made = Revision(
                reply.data["answer"], values["compaction"], one.slump, self.version, self.most_slump, maker
            )
            self.made(document, made)
            self.tally["edited"] += 1

    def submit(self, dice):
        document = dice.choice(self.documents)
        if self.away or self.paused:
            return
        one, copies = document[-1], self.filed(document[-1].id)
        (self.job / "mine.md").write_text(f"{dice.choice(sorted(copies.values()))}\nRemark {self.steps}\n")
        maker = dice.choice(MAKERS)
        reply = self.run(maker, "submit", id=one.id, path="mine.md")
        assert not reply.refusal, reply.refusal
        fresh = {"state": "open", "minutes": 0, "passed_over": (), "tampered": False, "maker": maker}
        fresh |= {"signers": (), "ever_signed": ()}
        self.made(document, replace(one, id=reply.data["answer"], submitted=True, **fresh))
        self.tally["submitted under an old rule"] += one.version != self.version

    def submit_another_document(self, dice):
        if len(self.documents) < 2:
            self.draft(dice)
        if self.away or self.paused:
            return
        mine, other = dice.sample(self.documents, 2)
        copies = self.filed(dice.choice(other).id)
        (self.job / "theirs.md").write_text(copies.get("accepted", copies["draft"]))
        assert "bears the number" in str(self.run("ed", "submit", id=mine[-1].id, path="theirs.md").refusal)
        self.tally["picked the wrong file"] += 1

    def tamper(self, dice):
        _, one = dice.choice(self.revisions("open") or self.revisions())
        if draft := self.filed_draft(one):
            draft.write_text(draft.read_text() + "\nChanged in the folder\n")
            one.tampered = True

    def filed_draft(self, one):
        with self.database.transaction(writes=False) as tx:
            draft = deliverables.filings_of(tx, one.id)["draft"]
        return self.folder / draft.path if draft.filed else None

    def edit_a_source(self, dice):
        """No chat runs here, so this leaves the mark that an edited message does."""
        one = dice.choice(self.documents)[-1]
        with self.database.transaction(writes=True) as tx:
            requests.change(tx, requests.get(tx, one.id), edited=True)
        one.source_edited = True

    def accept(self, dice):
        for document, one in self.revisions("open"):
            if one.state == "open" and dice.random() < 0.7:
                self.sign(document, one, dice.choice([None, 0, 25]))

    def sign_out_of_turn(self, dice):
        for document, one in self.revisions("open"):
            for who in sorted({"ana", "bo", "cy", "di", "ed"} - self.may_sign(document, one)):
                assert self.run(who, "accept", id=one.id, anyway=True).refusal
                self.tally["refused a second turn"] += who in one.signers

    def hand_on(self, dice):
        for document, one in self.revisions("open"):
            who, held = dice.choice(["bo", "cy", "di", "ed"]), self.holder(document, one)
            claims = dice.random() < 0.5
            reply = (
                self.run(who, "claim", id=one.id) if claims else self.run("cy", "pass", id=one.id, person=who)
            )
            assert bool(reply.refusal) == (who not in self.may_sign(document, one))
            if not reply.refusal and who != held:
                self.holders[one.id, len(one.signers)] = who
                self.tally["handed on"] += 1

    def sign(self, document, one, minutes):
        """Signs its next step."""
        who, steps = "bo" if one.signers else "cy", self.steps_of(one)
        if one.tampered and not self.away:
            assert "was changed after it was filed" in str(self.run(who, "accept", id=one.id).refusal)
            return
        reply = self.run(who, "accept", id=one.id, minutes=minutes)
        hazards = {
            f"{self.correction(document)}: revision {len(document)} ": one is not document[-1],
            "could not check that nobody changed it": self.away and self.filed_draft(one),
        }
        assert ("have it put back" in reply.message.text) == bool(self.away and self.filed_draft(one))
        earlier = one.passed_over
        one.passed_over = (*self.changed_grounds(one), *(words for words, due in hazards.items() if due))
        one.passed_over += (*self.lost(document, one), *self.failing_today(document, one))
        assert not (one.submitted and "The verdict would now" in reply.message.text)
        self.tally["signed with the folder away"] += self.away
        self.tally["signed behind a correction"] += one is not document[-1]
        self.tally["signed a file under an old rule"] += one.submitted and one.version != self.version
        assert not reply.refusal and bool(reply.data.get("failed")) == bool(one.passed_over)
        if one.passed_over:
            assert not self.run(who, "accept", id=one.id, minutes=minutes, anyway=True).data.get("failed")
            self.tally["passed over a flip"] += "would now be" in reply.message.text
        self.tally["reviewed twice"] += bool(one.minutes)
        spent = 10 if minutes is None else minutes
        one.minutes, one.passed_over = one.minutes + spent, one.passed_over or earlier
        one.signers, one.ever_signed = (*one.signers, who), (*one.ever_signed, who)
        if len(one.signers) < len(steps):
            self.tally["signed a first step"] += 1
            return
        one.state = "accepted"
        self.tally["signed a second step"] += len(steps) == 2
        self.tally["spared a step"] += steps == ["Manager"]
        named = f"{who} ({steps[-1]})" if self.chained else who
        assert f"{named}, {spent} minutes" in dict(self.run("bo", "why", id=one.id).message.facts)["Review"]
        place = document.index(one)
        for later in document[place:]:
            later.recall = ""
        for earlier in document[:place]:
            earlier.state = "superseded" if earlier.state == "open" else earlier.state
        self.signed_last[document[0].id] = place
        for other in document:
            other.unanswered = False

    def sign_behind_a_correction(self, dice):
        """Four steps that the dice seldom put in this order."""
        document = dice.choice(self.documents)
        for _ in self.steps_of(one := document[-1]):
            if one.state == "open":
                self.sign(document, one, None)
        self.edit(dice, (document, one))
        self.recall(dice, one.version)
        if one.state == "open":
            self.sign(document, one, 2)

    def send_back(self, dice):
        _, one = dice.choice(self.revisions("open") or self.revisions())
        reply = self.run("cy", "return", id=one.id, reason=f"Reason {self.steps}.")
        assert bool(reply.refusal) == (one.state != "open")
        if one.state == "open":
            one.state, one.minutes, one.unanswered = "returned", one.minutes + 10, True
            assert self.told(f"Reason {self.steps}.") & {"slack:D", "slack:E"}
            self.tally["returned in a pause"] += self.paused

    def told(self, words):
        with self.database.transaction(writes=False) as tx:
            return {
                notice.reader for notice in outbox.due(tx, self.now + 999 * DAY) if words in notice.message
            }

    def recall(self, dice, version=None):
        version = version or dice.choice([one.version for _, one in self.revisions("accepted")] or [1])
        issued = [
            (document, one)
            for document, one in self.revisions("accepted")
            if one.version == version and document.index(one) == self.signed_last[document[0].id]
        ]
        reply = self.run(
            "bo", "rule recall", rule="R-01", version=str(version), reason=f"Recall {self.steps}."
        )
        assert sorted(reply.data.get("recalled", [])) == sorted(one.id for _, one in issued)
        for document, one in issued:
            assert {f"slack:{who[0].upper()}" for who in one.signers} < self.told(f"Recall {self.steps}.")
            one.state, one.passed_over, one.signers = "open", (), ()
            self.holders = {key: who for key, who in self.holders.items() if key[0] != one.id}
            for later in document[document.index(one) :]:
                later.recall = f"Recall {self.steps}."
            self.tally["recalled behind a later draft"] += one is not document[-1]

    def change_rule(self, dice):
        limit, version = (
            dice.choice([n for n in range(95, 100) if n != self.limits[self.version]]),
            self.version + 1,
        )
        self.limits[version] = limit
        self.land("rule edit", rule="R-01", text=f"Reach {limit} %.", sets=f"compaction.min={limit}")
        self.version = version

    def change_check(self, dice):
        self.most_slump = dice.choice([n for n in (4, 6, 8) if n != self.most_slump])
        self.land(
            "task define", node="geo", key="lift", spec=spec(self.most_slump, STEPS if self.chained else ())
        )

    def upset(self, dice):
        """A pause, a renamed folder, or a report that somebody made without Loadpath."""
        what = "pause" if self.paused else dice.choice(["pause", "folder", "folder", "by hand"])
        if what == "pause":
            assert not self.run("bo", "resume" if self.paused else "pause", node="26GT301").refusal
            self.paused = not self.paused
        elif what == "folder":
            self.move_folder()
        else:
            number = len(self.documents) + len(self.by_hand) + 1
            self.by_hand.add(number)
            (self.folder / f"Reports/DR-{number:03}.pdf").write_text("Issued")

    def move_folder(self):
        self.folder = self.folder.rename(self.job if self.away else self.job.with_name("Road, phase 1"))
        for _, one in self.revisions() if not self.away else ():
            self.run("", "refile", id=one.id)

    def step_the_clock(self, dice):
        self.now += dice.choice([-120, -120, -3 * DAY, 40 * DAY])

    def look(self, words, one):
        """The invariants only read, so after a step they share one reply to each question."""
        if (words, one.id) not in self.replies:
            self.replies[words, one.id] = self.run("bo", words, id=one.id)
        return self.replies[words, one.id]

    @promise
    def each_filed_verdict_is_the_one_that_its_recorded_rules_give(self):
        for document, one in self.revisions():
            why = self.look("why", one).data
            [rule] = why["supplied"]
            assert (why["review"], why["minutes"] or 0, rule["version"]) == (
                one.state,
                one.minutes,
                one.version,
            )
            for copy, text in self.filed(one.id).items():
                assert f"Verdict: {self.verdict(one, rule['version'], one.most_slump)}" in text
                assert set(re.findall(r"against compaction.min=(\d+)", text)) == {
                    str(self.limits[rule["version"]])
                }
                assert ("code did not check" in text) == (one.submitted and copy != "draft")
                assert len(set(re.findall(r"DR-\d+", text))) == 1
                assert ("DRAFT" in text) == (copy == "draft") == ("Accepted by cy" not in text)
                assert copy == "draft" or f"revision {document.index(one) + 1}\n" in text.partition("**")[0]

    @promise
    def only_the_last_step_makes_it_final_and_its_copy_bears_every_signature(self):
        for _, one in self.revisions("open", "accepted") if self.chained else ():
            steps, copies = self.steps_of(one), self.filed(one.id)
            signatures = self.look("why", one).data["signatures"]
            assert [(each["step"], each["by"]) for each in signatures] == list(
                zip(steps, one.signers, strict=False)
            )
            assert self.away or ("accepted" in copies) == (len(one.signers) == len(steps))
            if "accepted" in copies:
                assert set(re.findall(r"(\w+) \((Manager|Partner)", copies["accepted"])) == set(
                    zip(one.signers, steps, strict=True)
                )

    @promise
    def recall_finds_every_document_made_under_a_version(self):
        for version in {one.version for _, one in self.revisions()}:
            found = self.run("bo", "rule used", rule="R-01", version=str(version)).data["answers"]
            documents = {one.id for _, one in self.revisions()}
            wanted = {one.id for _, one in self.revisions() if one.version == version}
            assert {row["id"] for row in found} & documents == wanted

    @promise
    def no_number_is_used_twice(self):
        with self.database.transaction(writes=False) as tx:
            made = [[deliverables.get(tx, "acme", one.id) for one in document] for document in self.documents]
        numbers = [*self.by_hand]
        for document in made:
            [number] = {one.number for one in document}
            numbers.append(number)
            assert [one.body.cover.revision for one in document] == list(range(1, len(document) + 1))
        assert len(numbers) == len(set(numbers))
        assert not list((self.folder / "Reports").glob("*_draft (*"))

    @promise
    def no_waiting_work_has_vanished(self):
        for who in ("bo", "cy", "di"):
            with self.database.transaction(writes=False) as tx:
                cards = list(
                    waiting_deliverables(gate.context(tx, Caller(who, COMMAND_LINE, "acme"), self.now))
                )
            assert sorted(re.search(r"A-\w{12}", card.note)[0] for card in cards) == sorted(
                one.id
                for document, one in self.revisions("open")
                if who in self.may_sign(document, one) and self.holder(document, one) in (None, who)
            )

        theirs = " ".join(card.note for card in self.own_work("ed") + self.own_work("di"))
        returned = [
            one.id for document, one in self.revisions("returned") if one.unanswered or one is document[-1]
        ]
        assert set(re.findall(r"A-\w{12}", theirs)) == set(returned)

    def own_work(self, who):
        with self.database.transaction(writes=False) as tx:
            return list(waiting_for_author(gate.context(tx, Caller(who, COMMAND_LINE, "acme"), self.now)))

    @promise
    def each_card_tells_of_a_recall_and_of_a_correction(self):
        for document, one in self.revisions("open", "accepted", "returned"):
            place, text = document.index(one), self.look("answer", one).more[0].text
            if place >= self.signed_last.get(document[0].id, 0):
                assert one.recall in text and ("recalled by" in text.lower()) == bool(one.recall)
                if one is not document[-1] and one.state != "returned":
                    assert text.splitlines()[-1].startswith(
                        f"{self.correction(document)}: revision {len(document)} "
                    )

    @promise
    def a_fail_never_disappears_unseen(self):
        for document, one in self.revisions("open"):
            owed, card = self.lost(document, one), self.look("answer", one).more[0]
            assert ("was FAIL" in card.text or "was a file that" in card.text) == bool(owed)
            if owed:
                with self.database.transaction(writes=False) as tx:
                    ctx = gate.context(tx, Caller("bo", COMMAND_LINE, "acme"), self.now)
                    pack = " ".join(gather(ctx, answers.get(tx, "acme", one.id)).facts["warnings"])
                why = self.look("why", one).message.text
                assert all(words in text for words in owed for text in (card.text, why, pack))
                assert not card.buttons[0].args["warned"]  # so the card's own Accept is held

    @promise
    def every_warning_that_was_passed_over_is_on_the_record(self):
        for _, one in self.revisions("accepted"):
            with self.database.transaction(writes=False) as tx:
                ctx = gate.context(tx, Caller("bo", COMMAND_LINE, "acme"), self.now)
                pack = (
                    gather(ctx, answers.get(tx, "acme", one.id)).facts["warnings"] if one.passed_over else []
                )
            card, why = self.look("answer", one).more[0], self.look("why", one).message
            assert ("Accepted over" in card.text) == bool(one.passed_over)
            for warning in one.passed_over:
                assert warning in card.text and warning in why.text and warning in " ".join(pack)


def test_the_record_never_misleads_whatever_people_do(tmp_path, cli, monkeypatch):
    (tmp_path / "firm.yaml").write_text(FIRM.format(share=tmp_path / "share", spec=spec(8)))
    monkeypatch.setenv("LOADPATH_HOME", str(tmp_path / "template"))
    monkeypatch.delenv("LOADPATH_DATABASE_URL", raising=False)
    cli.ok("apply", tmp_path / "firm.yaml")
    (tmp_path / "share/26GT301_Road").mkdir(parents=True)
    cli.ok("scan")
    tally = Counter()
    run_state_machine_as_test(
        lambda: Office(tmp_path, tally),
        settings=settings(
            max_examples=RUNS or 5,
            stateful_step_count=30,
            derandomize=not RUNS,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    print(tally)
    assert tally["lost a FAIL"] and tally["replaced another's file"]
    assert tally["signed a second step"] and tally["shown what changed"] and tally["handed on"]
    assert len(+tally) >= (18 if RUNS else 14), f"Too few of the hard cases were reached: {tally}"
