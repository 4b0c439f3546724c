"""`why`, searching and `audit verify`, on a log of a million entries with the answers that they vouch for."""

import json
import random
import sys
import time
from contextlib import closing
from itertools import islice
from statistics import median

from sqlalchemy import insert

from bot import gate
from bot.commands.context import Caller
from bot.commands.identities import OPERATOR
from bot.commands.slow import SlowContext
from bot.commands.surfaces import COMMAND_LINE
from bot.runtime.phases import run_phases_blocking
from storage import audit, orgs, serialization, tables
from storage.answers import Answer, Record
from storage.database import Database
from storage.ids import new_id
from storage.requests import Request
from tests.benchmarks.firms import SIZES
from tests.benchmarks.processes import finish, loadpath
from tests.benchmarks.results import figure, percentile, row
from tree.compiler import compile_rules
from tree.review import Event

ENTRIES, BATCH, PROJECTS = 1_000_000, 10_000, 250
# Runs the command line, and then prints the sum of its own peak memory and its second process's, in kB.
PEAK = (
    "import resource, sys; from bot.main import main; assert not main(sys.argv[1:]);"
    "own = int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]);"
    "print(own + resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


async def run(lab):
    home, ids = lab.home(SIZES[0]), []
    with closing(Database(home)) as database:
        grow(database, ENTRIES // 10, ids)
        small = verified(home)[1]
        grow(database, ENTRIES - ENTRIES // 10, ids)
        rows = looked_up(database, ids)
    loadpath(home, "audit", "export", "log.jsonl")
    for what, words in (("the database", ()), ("an export", ("log.jsonl",))):
        done, peak = verified(home, *words)
        note = f"{figure(ENTRIES / done.cpu_seconds)} by CPU time"
        rows.append(
            row(f"`audit verify`, {what}", ENTRIES / done.seconds, "entries/s", note, at_least=100_000)
        )
        note = "" if words else f"{figure(small)} MB at a tenth of the size"
        rows.append(row(f"Peak memory of `audit verify`, {what}", peak, "MB", note))
    return rows


def verified(home, *words):
    done = finish([sys.executable, "-c", PEAK, "audit", "verify", *words], home)
    return done, int(done.out.split()[-1]) / 1024


def looked_up(database, ids):
    def through_gate(phase):
        with database.transaction(phase.writes) as tx:
            return gate.run_phase(tx, phase, Caller(OPERATOR, COMMAND_LINE, org="bench"), time.time())

    def milliseconds(words, **args):
        started = time.perf_counter()
        reply = run_phases_blocking(gate.clicked(words, args), through_gate, SlowContext(database))
        assert not reply.refusal, reply.refusal
        return (time.perf_counter() - started) * 1e3

    with database.transaction(writes=False) as tx:
        org = orgs.load(tx, "bench")
    times = [milliseconds("why", id=id) for id in random.Random(1).sample(ids, 300)]
    rows = [
        row(
            f"`why`, {ENTRIES:,} entries, p99",
            percentile(times, 99),
            "ms",
            f"median {figure(median(times))}",
            under=50,
        )
    ]
    project = next(node for node in org.nodes if node.kind == "project")
    rule = compile_rules(org, project, time.time()).rules[-1].name
    for what, words, args in (
        ("`audit search` by project", "audit search", {"node": project.key}),
        ("`audit search` by person", "audit search", {"person": next(iter(org.people)).id}),
        ("`audit search` by rule", "audit search", {"rule": rule}),
        ("`audit search` by a date that matches nothing", "audit search", {"until": "2001-01-01"}),
        ("`rule used`, a project's rule", "rule used", {"rule": rule}),
        ("`evidence` for one answer", "evidence", {"subject": ids[0]}),
    ):
        rows.append(row(what, median(milliseconds(words, **args) for _ in range(3)), "ms"))
    return rows


def grow(database, entries, ids):
    """Rows are written in bulk, and `audit verify` then shows that they are what the product would write."""
    with database.transaction() as tx:
        org, (seq, last) = orgs.load(tx, "bench"), audit.head(tx, "bench")
        stream = events(org, ids)
        for _ in range(entries // BATCH):
            rows = {"requests": [], "answers": [], "log": [], "review_events": []}
            for about, details, stored in islice(stream, BATCH):
                columns = {"seq": (seq := seq + 1), "org": "bench"} | about
                entry = json.dumps(columns | {"details": details}, separators=(",", ":"))
                last = audit.digest(last, entry)
                rows["log"].append(
                    columns | {"entry": entry, "hash": last, "subject": audit.subject_of(details)}
                )
                for name, values in stored.items():
                    rows[name].append(values | {"entry": seq} if name == "review_events" else values)
            for name, some in rows.items():
                tx.execute(insert(getattr(tables, name)), some)


def events(org, ids):
    """Of five entries, two are answers of 800 characters, two are tool calls and one is an acceptance."""
    chance, people, now = random.Random(len(ids)), [person.id for person in org.people], time.time()
    projects = [node for node in org.nodes if node.kind == "project"][:PROJECTS]
    records = {node.key: Record.of(compile_rules(org, node, now), "model", 1, "0" * 64) for node in projects}
    stored = {key: serialization.dump(Record, record) for key, record in records.items()}
    while True:
        for accepted in (False, True):
            id, salt, node, who = (
                new_id("A"),
                audit.new_salt(),
                chance.choice(projects).key,
                chance.choice(people),
            )
            ids.append(id)
            now += 1
            about, asked, text = (
                {"at": now, "actor": who, "action": "tool", "node": node},
                "q" * 150,
                "a" * 800,
            )
            digests = {
                name: audit.digest(salt, value)
                for name, value in (("question", asked), ("answer", text), ("record", stored[node]))
            }
            tool = {"tool": "calculate", "decision": "allow", "reason": "org bench allows calculate."}
            yield about, {"request": id, **tool, "arguments": "0" * 64, "result": "0" * 64}, {}
            request = Request(
                id, "bench", "w", "c", id, id, False, who, asked, salt, now, state="done", node=node
            )
            answer = Answer(id, "bench", node, who, now, text, stored[node])
            answer = answer._replace(review="accepted", reviewer=who) if accepted else answer
            details = {
                "request": id,
                "channel": "c",
                **digests,
                "prompt": "0" * 64,
                "supplied": records[node].supplied,
            }
            yield (
                about | {"action": "answer"},
                details,
                {"requests": request._asdict(), "answers": answer._asdict()},
            )
            if accepted:
                review = {"via": "chat", "args": {"id": id}, "authority": [f"{who} is reviewer on {node}."]}
                signed = Event(0, id, "signed", who, now)._asdict() | {"org": "bench", "document": id}
                del signed["words"]
                yield (
                    about | {"action": "accept"},
                    review | {"text": digests["answer"]},
                    {"review_events": signed},
                )
