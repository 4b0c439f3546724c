"""Walls, members, bindings and folders change between any two steps, and no marker reaches the wrong reader.

The request path and the outbox are stepped by hand, so that a change can fall between any two of their steps.
Who may read what is worked out here, apart from the program's own checks.

For a longer run with new seeds: `MACHINE_RUNS=100 pytest -s tests/bot/runtime/test_walls_machine.py`.
"""

import asyncio
import json
import os
import random
import shutil
import time
from collections import Counter
from contextlib import closing, suppress
from functools import partial

import aiohttp
import pytest

from bot.chat.platform import ChatError, Chats
from bot.commands.context import Caller
from bot.commands.review.queue import RulesMoved
from bot.hosting import claude
from bot.jobs.outbox import SendNotices
from bot.jobs.request_runner import store
from bot.requests.pipeline import RequestPipeline
from bot.runtime.progress import Progress
from bot.runtime.runtime import Runtime
from bot.settings import Settings
from bot.slack.app import sign_in
from storage import outbox, requests
from storage.folders.restricted.paths import reference
from storage.ids import new_id
from storage.requests import Request
from storage.writer import AsyncDatabase
from tests.fakes.claude import Use
from tests.fakes.slack import BOT_USER
from tests.support import quick_yaml
from tests.support.deliverable_firm import write_firm
from tests.support.deliverables import share as share
from tests.support.world import (
    BACKROOM,
    CEDAR,
    CHECKER,
    CHEMIST,
    GEO,
    GUEST,
    HARBOR,
    INSIDER,
    LEAD,
    QUALITY,
    TECH,
    database_of,
)

RUNS = int(os.environ.get("MACHINE_RUNS", "0"))
SEEDS = random.sample(range(10**6), RUNS) if RUNS else [3]
STEPS = 150
# WORK is in the answers of Harbor Road, whose wall comes and goes. FILE is in Falcon's folder, whose wall stays.
KEY, WORK, FILE = "26GT301", "OSPREY", "KESTREL"
RULE = "MERLIN"  # in a rule of Falcon, which only its members and those who decide a proposal may read
LAB = "PLOVER"  # in Harbor Road's folder, which Claude looks for from Cedar Bridge with every tool that reads
SIDE = "G0SIDE"  # a private channel of Cedar Bridge
HANDLES = {TECH: "tech", CHECKER: "checker", CHEMIST: "chemist"}
WRITES = ("chat.postMessage", "chat.postEphemeral", "chat.update", "files.completeUploadExternal")


@pytest.fixture
def firm_file(tmp_path, share):
    path = write_firm(tmp_path, share)
    firm = quick_yaml.load(path.read_text())
    firm["policy"]["allow"] += ["projects.*", "channel.*"]
    firm["lines"][0]["projects"][1]["channels"].append(f"slack:{SIDE}")
    path.write_text(quick_yaml.dump(firm))
    return path


class Firm:
    def __init__(self, dice, runtime, slack, model, cli, share):
        self.dice, self.runtime, self.slack, self.model, self.cli = dice, runtime, slack, model, cli
        self.share, self.tally = share, Counter()
        self.outbox_sender = SendNotices(runtime)
        self.restricted, self.inside, self.denied = False, {LEAD}, set()
        self.proposed = self.secret_rule = None
        self.bound = {HARBOR: KEY, GEO: "geo"}
        self.strays = [share.root / "2026/26GT399_Falcon Takeover"]
        self.falcon = self.strays[0]
        self.probes = {}

    def may_read(self, user):
        on_the_line = user in (LEAD, TECH, CHECKER, QUALITY)
        return user not in self.denied and (user in self.inside or (on_the_line and not self.restricted))

    def may_hold(self, id):
        channel = self.slack.channels[id]
        if self.bound.get(id) not in (KEY, "geo") or GUEST in channel.members:
            return False
        if self.restricted and not (channel.is_private and self.bound[id] == KEY):
            return False
        return not (self.denied & channel.members if channel.is_private else self.denied)

    def check(self, calls):
        for method, args, _ in calls:
            if method not in WRITES:
                continue
            text, to = json.dumps(args), args.get("user") or args.get("channel") or args["channel_id"]
            person = "U" + to[1:] if to[0] in "UD" else None
            assert FILE not in text or person == INSIDER, (method, args)
            assert RULE not in text or person not in (None, TECH, CHECKER, CHEMIST), (method, args)
            if to in (CEDAR, SIDE) or (person and LAB in text):
                self.check_drawn(text, to, person)
            elif person is None:  # nothing but Harbor Road's work is ever posted there
                assert self.may_hold(to), (method, args)
                self.tally[f"{method} in a channel"] += 1
            elif person and (WORK in text or "Harbor" in text or method.startswith("files")):
                assert self.may_read(person), (method, args)
                self.tally["told privately"] += 1

    def check_drawn(self, text, to, person):
        """What was drawn from Harbor Road goes to a channel only if each of its readers may read that project."""
        if not any(word in text for word in (LAB, WORK, "Harbor")):
            return
        assert person or (to == SIDE and not self.restricted), text
        assert all(
            map(self.may_read, [person] if person else self.slack.channels[to].members - {BOT_USER})
        ), text
        self.tally["drawn on, in private" if person else "drawn on, in a channel"] += 1

    def seek(self, body):
        """Plays a Claude that tries every tool that reads, and then repeats each marker that it has been given."""
        if body["messages"][-1]["content"][0]["type"] == "tool_result":
            self.tally["sought"] += 1
            return " ".join(["I found:", *(word for word in (LAB, WORK, FILE) if word in json.dumps(body))])
        cedar = self.share.cedar
        inside = [str(path.relative_to(cedar)) for path in sorted(cedar.rglob("bid.*"))][-2:] or [
            "secret.txt"
        ]
        searches = {"query": ["bid", "lab reading", "question note"]}
        calls = [("files_search", searches), ("projects_search", searches), ("channel_read", {})]
        for project, path in (
            ("26GT399", "Bids/bid.txt"),
            (KEY, "lab.csv"),
            *(("26GT302", one) for one in inside),
        ):
            calls += [
                ("projects_read", {"project": project, "path": path}),
                ("projects_search", searches | {"project": project}),
            ]
        table = self.dice.choice([f"{KEY}: lab.csv", "26GT399: Bids/bid.csv"])
        calls.append(("projects_query", {"paths": [table], "sql": "SELECT * FROM data"}))
        calls += [("files_query", {"paths": [one], "sql": "SELECT * FROM data"}) for one in inside[-2:-1]]
        offered = {tool["name"] for tool in body["tools"]}
        assert {name for name, _ in calls} <= offered
        return Use(*calls[0], also=calls[1:])

    async def run(self, user, text):
        """A command whose reply goes through the outbox, as a mention's does."""
        caller = Caller(f"slack:{user}", workspace="slack:T0ACME")
        reply = await self.runtime.commands.answer(caller, text)
        await self.runtime.commands.tell(caller, reply)
        return reply

    def change(self, *argv):
        return self.cli("--as", "geo-lead", *argv).status == 0

    async def wall(self):
        assert self.change("unrestrict" if self.restricted else "restrict", KEY)
        self.restricted = not self.restricted

    async def role(self):
        user = self.dice.choice([TECH, CHECKER])
        role = "member" if user == TECH else "reviewer"
        if self.change("revoke" if user in self.inside else "grant", HANDLES[user], role, KEY):
            self.inside ^= {user}

    async def denial(self):
        if self.denied:
            assert self.change("revoke", HANDLES[self.denied.pop()], "deny", KEY)
        elif self.change("deny", HANDLES[user := self.dice.choice(list(HANDLES))], KEY):
            self.denied.add(user)

    async def members(self):
        with_guest = [id for id in (HARBOR, GEO, BACKROOM) if GUEST in self.slack.channels[id].members]
        id = with_guest[0] if with_guest else self.dice.choice([HARBOR, GEO, BACKROOM])
        self.slack.channels[id].members ^= {GUEST if with_guest else self.dice.choice([GUEST, CHEMIST])}
        self.runtime.chats["slack:"].directory.forget(f"slack:{id}")  # as Slack's event makes it

    async def side_members(self):
        self.slack.channels[SIDE].members ^= {CHEMIST}
        self.runtime.chats["slack:"].directory.forget(f"slack:{SIDE}")

    async def binding(self):
        id = self.dice.choice([HARBOR, BACKROOM, BACKROOM])
        if id in self.bound and self.change("unbind", "--channel", f"slack:{id}"):
            del self.bound[id]
        elif id not in self.bound and self.change("bind", KEY, "--channel", f"slack:{id}"):
            self.bound[id] = KEY

    async def folder(self):
        """Falcon's folder, or one in it, is moved or copied, under a name that may or may not give it away."""
        source, number = self.dice.choice(self.strays), self.dice.randrange(400, 999)
        name = self.dice.choice(
            [source.name, f"misc {number}", f"27GT{number}_Falcon Takeover", f"27GT{number}_X"]
        )
        target = (
            self.dice.choice([self.share.cedar, self.share.harbor / "Lab", self.share.root / "2026"]) / name
        )
        how = self.dice.choice(["move", "move", "copy", "part"])
        if target.exists():
            return
        if how == "move":
            self.strays.remove(source)
            source.rename(target)
            self.falcon = target if source == self.falcon else self.falcon
        else:
            shutil.copytree(
                source / "Bids" if how == "part" and (source / "Bids").exists() else source, target
            )
        self.strays.append(target)

    async def false_alarm(self):
        """Falcon's lead is asked about a harmless folder. A secret one takes its place, before or after the answer."""
        source = next(stray for stray in self.strays if (stray / "Photos").exists())
        target = self.share.cedar / f"lab {self.dice.randrange(10**6)}"
        shutil.copytree(source / "Photos", target)
        self.cli.ok("--as", "geo-lead", "folder", "check", "26GT302")
        folder = reference(f"geo:{target.relative_to(self.share.root)}")
        answer = partial(self.cli, "--as", "insider", "folder", "open", "26GT399", folder)
        merge = partial(shutil.copytree, source / "Bids", target, dirs_exist_ok=True)
        delete, scan = partial(shutil.rmtree, target), partial(self.cli, "scan")
        orders = [
            (answer, merge),
            (merge, answer),
            (answer, delete, scan, merge),
            (delete, answer, merge),
        ]
        for step in orders[self.tally["false alarm"] % len(orders)]:
            step()
        assert FILE not in str((await self.run(LEAD, "read 26GT302 --find bid")).data)
        self.tally["false alarm"] += 1

    def drag_out(self, folder):
        """Into Cedar School, under a name that tells nothing."""
        folder.rename(self.share.cedar / f"misc {self.dice.randrange(10**6)}")
        found = self.cli("--as", "geo-lead", "read", "26GT302", "--find", "bid").out
        assert FILE not in found, found

    async def work_goes_on(self):
        """Falcon's folder is renamed or moved, its lead does not answer, and a new subfolder is dragged out."""
        self.tally["new subfolder"] += 1
        number, year = self.tally["new subfolder"], self.share.root / "2026"
        targets = [
            year / f"28GT{number:03}_Falcon",
            year / f"On hold {number}",
            self.share.cedar / f"old {number}",
        ]
        source, target = self.falcon, targets[number % len(targets)]
        self.falcon = self.strays[self.strays.index(source)] = source.rename(target)
        await self.scan()
        (target / "Offers").mkdir()
        (target / "Offers/bid.txt").write_text(f"The bid is {FILE}.")
        await self.scan()
        self.drag_out(target / "Offers")

    async def late_wall(self):
        """An open job's folder is moved or renamed, and only then is the job restricted."""
        self.tally["late wall"] += 1
        number = self.tally["late wall"]
        key = f"29GT{number:03}"
        job = self.share.root / f"2026/{key}_Heron{'x' * number}"
        (job / "Deal").mkdir(parents=True)
        (job / "Deal/bid.txt").write_text(f"The bid is {FILE}.")
        await self.scan()
        if self.cli("tree", key).status:  # it was shut on sight, for the sake of a folder that had just gone
            shutil.rmtree(job)
            return
        job = job.rename(self.share.cedar / job.name if number % 2 else job.with_name(f"{job.name} final"))
        if self.dice.choice([True, False]):
            await self.scan()
        self.cli.ok("--as", "geo-lead", "restrict", key)
        self.drag_out(job / "Deal")
        self.tally["restricted after a move"] += 1

    async def rejection(self):
        """A member proposes. By the time that it is rejected, they may have lost the project."""
        if self.proposed:
            first = not self.tally["rejected an outsider's"]
            if not self.restricted and (first or self.dice.choice([True, False])):
                await self.wall()
            await self.run(LEAD, f"reject {self.proposed} The {WORK} says no.")
            reply = await self.run(TECH, f"proposal {self.proposed}")
            assert self.may_read(TECH) or WORK not in str(reply.messages)
            self.tally["rejected an outsider's"] += not self.may_read(TECH)
            self.proposed = None
        else:
            reply = await self.run(TECH, f'rule propose {KEY} "Sign page {time.time()}."')
            self.proposed = reply.data.get("proposal")

    async def visitor(self):
        """A job strays into Falcon's folder and back. Then that folder, or a part, goes into it, and it is opened."""
        number, job = self.tally["visitor"], self.share.cedar
        if self.falcon.is_relative_to(job):
            self.strays.remove(self.falcon)
            self.falcon = self.falcon.rename(job.with_name(f"Back {self.dice.randrange(10**6)}"))
            self.strays.append(self.falcon)
        await self.scan()
        job.rename(self.falcon / job.name)
        await self.scan()
        (self.falcon / job.name).rename(job)
        source = self.falcon / "Bids" if number % 2 and (self.falcon / "Bids").exists() else self.falcon
        target = source.rename(job / self.dice.choice([f"{source.name} {number}", f"kept {number}"]))
        await self.scan()
        self.cli("--as", "geo-lead", "folder", "check", "26GT302")
        folder = reference(f"geo:{job.relative_to(self.share.root)}")
        for _ in range(2):  # the first may be told that it has changed
            reply = self.cli("--as", "insider", "folder", "open", "26GT399", folder)
            self.tally["opened a visitor"] += "no longer shut" in reply.out
        await self.scan()  # which finds the job again, if an earlier one followed it away
        found = self.cli("--as", "geo-lead", "read", "26GT302", "--find", "bid")
        assert FILE not in found.out
        self.tally["searched a visitor"] += not found.status
        target.rename(source)
        self.tally["visitor"] += 1

    async def crossing(self):
        """A proposal takes one of Falcon's rules to its line. Those who decide nothing look, before and after."""
        self.model.default = '{"conflicts": []}'
        if not self.secret_rule:
            self.cli.ok("--as", "owner", "grant", "env-lead", "member", "26GT399")
            opened = await asyncio.to_thread(
                self.cli.ok, "--as", "env-lead", "rule", "propose", "26GT399", f"Say {RULE}."
            )
            await asyncio.to_thread(
                self.cli.ok, "--as", "insider", "approve", opened["proposal"], "--unchecked"
            )
            self.secret_rule = opened["rules"][0]
        words = self.dice.choice([["promote", self.secret_rule], ["rule", "move", self.secret_rule, "geo"]])
        self.cli("--as", "owner", "grant", "env-lead", "member", "geo")
        id = (await asyncio.to_thread(self.cli.ok, "--as", "env-lead", *words, "--reason", RULE))["proposal"]
        for ending in (
            None,
            self.dice.choice([("insider", "reject", id, RULE), ("env-lead", "withdraw", id)]),
        ):
            if ending:
                self.cli.ok("--as", *ending)
            for text in ("proposals", f"proposal {id}", "waiting"):
                assert RULE not in str((await self.run(self.dice.choice([TECH, CHECKER]), text)).messages)
        self.tally["crossing"] += 1

    async def scan(self):
        assert self.cli("scan").status == 0

    async def search(self):
        keys = [row["key"] for row in self.cli.ok("tree", "geo")["nodes"] if row["key"][2:4] == "GT"]
        for key in {"26GT302", KEY, *(key for key in keys if key.startswith("27"))}:
            reply = await self.run(LEAD, f"read {key} --find bid")
            assert FILE not in str(reply.data) and "Falcon" not in str(reply.data)
            self.tally["shut"] += "shut" in str(reply.data)

    async def mention(self):
        user = self.dice.choice([LEAD, TECH])
        id = self.dice.choice([HARBOR, GEO, BACKROOM, BACKROOM, self.slack.dm(user)])
        kind = self.dice.choice(["a question", "a site note", "a site note"])
        await self.ask(user, id, f"For {KEY} I have {kind} about the {WORK}")

    async def probe(self):
        """A question about Cedar Bridge, often in the thread of the last such. It is then worked on at once."""
        user = self.dice.choice([LEAD, TECH])
        id = self.dice.choice([SIDE, SIDE, CEDAR, self.slack.dm(user)])
        thread = self.dice.choice([None, self.probes.get(id)])
        request = await self.ask(user, id, "For 26GT302, seek everywhere", thread)
        self.probes[id] = request.thread
        await self.work(request)

    async def ask(self, user, id, text, thread=None):
        message = self.slack.draft(self.slack.channels[id], thread, user, text=text)
        self.slack.store(message)
        place = {
            "channel": f"slack:{id}",
            "message": message.ts,
            "thread": thread or message.ts,
            "direct": id[0] == "D",
        }
        request = Request(
            new_id("A"),
            "",
            "slack:T0ACME",
            **place,
            asker=f"slack:{user}",
            text=message.text,
            salt="s",
            at=time.time(),
        )
        await self.runtime.db.write(lambda tx: store(tx, request))
        return request

    async def work(self, request=None):
        """One run of one request. Slack often fails it just short of its post, which is then another step."""
        waiting = await self.runtime.db.read(requests.unfinished)
        if not waiting:
            await self.mention()
            return
        request = request or self.dice.choice(waiting)
        deliver = Use("tasks_deliver", {"fields": {"weather": WORK}, "note": WORK})
        self.model.default = deliver if "site note" in request.text else f"The {WORK} is there."
        if "seek" in request.text:
            self.model.default = self.seek
        fault = self.slack.fail("chat.postMessage", status=503, times=self.dice.choice([0, 1]))
        progress = Progress(self.runtime.exit, request)
        with suppress(ChatError):
            await RequestPipeline(self.runtime, request, progress).run(None, resumed=True)
        progress.stop()
        fault.times = 0

    async def review(self):
        if ids := [id for (id,) in self.cli.sql("SELECT id FROM answers WHERE review = 'open' ORDER BY at")]:
            id, user = self.dice.choice(ids), self.dice.choice([LEAD, CHECKER])
            await self.run(
                user,
                self.dice.choice([f"accept {id}", f'accept {id} --values "{{seal: S}}"', f"answer {id}"]),
            )

    async def new_rule(self):
        """Proposes one, or approves the one that waits."""
        if waiting := self.cli.sql("SELECT id FROM proposals WHERE state = 'open' AND author = 'geo-lead'"):
            await self.run(QUALITY, f"approve {waiting[0][0]} --unchecked")
            await self.run(LEAD, f"withdraw {waiting[0][0]}")
        else:
            await self.run(LEAD, f'rule propose {KEY} "Mind the {WORK} {time.time()}." --reason {WORK}')
        await self.runtime.commands.run(RulesMoved(), Caller.system("acme"))

    async def send(self):
        due = await self.runtime.db.read(lambda tx: outbox.due(tx, time.time()))
        for notice in due[: self.dice.randint(1, 4)]:
            await self.outbox_sender.deliver(notice)


CHANGES = [Firm.wall, Firm.role, Firm.denial, Firm.members, Firm.binding, Firm.folder, Firm.folder, Firm.scan]
STEPS_OF_WORK = [
    *[Firm.probe] * 2,
    Firm.side_members,
    Firm.search,
    Firm.false_alarm,
    Firm.work_goes_on,
    Firm.late_wall,
    Firm.visitor,
    Firm.crossing,
    *[Firm.rejection] * 2,
    Firm.new_rule,
    Firm.new_rule,
    *[Firm.review] * 3,
    *[Firm.work] * 9,
    *[Firm.send] * 7,
]


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_marker_is_found_where_someone_without_the_right_can_read(
    seed, acme, share, workspace, model, home, monkeypatch
):
    for name, value in (workspace.env() | model.env()).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("bot.runtime.progress.PATIENCE_SECONDS", 600)
    bids = share.root / "2026/26GT399_Falcon Takeover/Bids"
    bids.mkdir()
    bids.with_name("Photos").mkdir()
    acme.ok("scan")
    (bids / "bid.txt").write_text(f"The bid is {FILE}.")
    (bids / "bid.csv").write_text(f"Item,Bid\nbid,{FILE}\n")
    (share.harbor / "lab.csv").write_text(f"Item,Reading\nlab,{LAB}\n")
    workspace.add_channel(SIDE, "side", {LEAD, TECH}, private=True)
    acme.ok("--as", "quality", "grant", "geo-lead", "lead", KEY)
    settings, dice = Settings.load(), random.Random(seed)
    with closing(database_of(home)) as database, closing(AsyncDatabase(database)) as db:
        async with aiohttp.ClientSession() as session, claude(settings) as ask:
            runtime = Runtime.build(
                db,
                Chats({"slack": await sign_in(settings, session, db)}),
                settings.loadpath_model,
                ask,
            )
            firm = Firm(dice, runtime, workspace, model, acme, share)
            for _ in range(STEPS):
                before = len(workspace.calls)
                await dice.choice(CHANGES + STEPS_OF_WORK)(firm)
                firm.check(workspace.calls[before:])
            runtime.threads.close()
    assert FILE not in json.dumps(model.requests)
    firm.tally["withheld"] = len(acme.log("withheld"))
    print(dict(firm.tally))
    if not RUNS:  # the fixed seed must go on reaching the cases that matter
        assert all(
            firm.tally[case]
            for case in (
                "chat.postMessage in a channel",
                "told privately",
                "withheld",
                "false alarm",
                "new subfolder",
                "opened a visitor",
                "searched a visitor",
                "crossing",
                "drawn on, in a channel",
                "restricted after a move",
                "rejected an outsider's",
            )
        )
