"""For each command: the roles that may run it, a run that should succeed, and what that run needs first.

The roles are written out, and not taken from the code. Each is held on the org.
"""

import io
import time
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple
from unittest.mock import patch

from bot import gate
from bot.commands.answers.in_words import Kept, keep
from bot.commands.catalogue import CATALOGUE
from bot.commands.confirmation import Unconfirmed
from bot.commands.context import Caller
from bot.commands.parser import parse, tokenize
from bot.commands.slow import Slow
from bot.commands.surfaces import CHAT, COMMAND_LINE
from bot.messages import said
from storage import (
    answers,
    app_connections,
    confirmations,
    deliverables,
    orgs,
    proposals,
    requests,
    routines,
    serialization,
    task_drafts,
)
from storage.folders.restricted.paths import reference
from storage.records import queries
from storage.records.queries import Search
from storage.requests import Request
from tests.support import quick_yaml
from tests.support.records import REPORT, filled
from tests.support.world import FIRM, HARBOR, TECH, in_days
from tree.deliverables.paper import MEMO
from tree.errors import BadUsage
from tree.nodes import FolderQuestion, Policy
from tree.prose_check import Suspicion
from tree.readers import Audience
from tree.service_accounts import Connector, ConnectorTool, Identity

ANY = frozenset({"viewer", "member", "reviewer", "lead", "auditor", "admin", "owner"})
READ = frozenset({"viewer", "member", "reviewer", "lead", "auditor"})
ASK = frozenset({"member", "reviewer", "lead"})
REVIEW = frozenset({"reviewer", "lead"})
APPROVE = GRANT = frozenset({"lead", "owner"})
MANAGE = frozenset({"lead", "admin", "owner"})
AUDIT = frozenset({"lead", "auditor", "owner"})
COSTS = frozenset({"lead", "auditor", "admin", "owner"})
LEAD, OWNER, NOBODY = frozenset({"lead"}), frozenset({"owner"}), frozenset()

SOON, STRAY = in_days(5), "geo:26GT398_Stray"


class Run(NamedTuple):
    """`given` is what is typed after the command, or a button's arguments.

    A step of `before` is `who: command`, or a function of the context. `me` is whoever is being tried, and
    ROLE their role. ID stands for the id that the step before gave, and WAITING for a report in review.
    """

    roles: frozenset
    given: str | dict = ""
    before: tuple = ()
    instead: str = ""  # how the reply starts that other roles get, where that is no refusal


def put(ctx, *items):
    orgs.save(ctx.tx, ctx.org, ctx.org.put(*items), ctx.now)


def a_connection(ctx):
    where = "acme", ctx.caller.who, "slack:T0ACME"
    app_connections.add(
        ctx.tx, app_connections.AppConnection("K-1", *where, "c", "App", "", "", ctx.now, ctx.now)
    )


def a_request(**state):
    def step(ctx):
        place = "acme", "slack:T0ACME", f"slack:{HARBOR}", "1.1", "1.1", False
        requests.add(ctx.tx, Request("A-MINE", *place, ctx.caller.who, "Well?", "salt", ctx.now, **state))

    return step


def a_card(ctx):
    keep(ctx.tx, requests.get(ctx.tx, "A-MINE"), Kept("offered"), ctx.now)


def a_plain_answer(ctx):
    record = answers.Record("model", ctx.org.revision, "")
    answers.add(ctx.tx, answers.Answer("A-MINE", "acme", "26GT301", ctx.caller.who, ctx.now, "Yes.", record))


def a_closed_source(ctx):
    closed = replace(ctx.org.nodes["26GT301"], state="closed")
    put(ctx, closed, replace(ctx.org.root, policy=Policy(("files.*", "projects.*"))))


def a_routine(owner="", **state):
    def step(ctx):
        whose = "acme", "26GT301", owner or ctx.caller.who, "slack:T0ACME", "request", "Well?", "", ""
        routine = routines.Routine("RT-1", *whose, "UTC", "0 9 * * 1", "", None, False, False, ctx.now)
        routines.add(ctx.tx, routine._replace(**{"state": "paused"} | state))

    return step


def a_draft(ctx):
    draft = task_drafts.Draft("TD-1", "acme", ctx.me.id, "geo", "", "", ctx.now)
    task_drafts.put(ctx.tx, draft, task_drafts.Content(plan='{"name": "Letter"}', spec=MEMO.deliverable))


def retired(key):
    return lambda ctx: put(ctx, replace(ctx.org.nodes[key], state="closed"))


def a_call(ctx):
    about = "acme", "26GT301", "A-MINE", "1", f"slack:{TECH}", "reviewer", "calculate", "{}", "", ""
    confirmations.add(ctx.tx, confirmations.Confirmation("C-1", *about, ctx.now + 60))


def a_connector(ctx):
    trusted, new = (ConnectorTool(name, "", "{}", "owner") for name in ("lookup", "send"))
    connector = Connector("crm", "https://crm.example/mcp", tools=(trusted,), offered=(new,))
    put(ctx, connector, Identity("crm", "geo", "CRM", "S-1", "https://crm.example"))


def a_stray_folder(ctx):
    """Only a grant on a restricted project itself reaches it, so each role is given there too."""
    falcon = ctx.org.nodes["26GT399"]
    grants = (replace(grant, home=falcon.key) for grant in ctx.held(ctx.org.root) if grant.role != "owner")
    put(ctx, replace(falcon, watch=replace(falcon.watch, asked=(STRAY,), lost=True)), *grants)


def a_place(ctx):
    put(ctx, replace(ctx.org.root, places=("/jobs",)))


def a_doubtful_folder(ctx):
    put(
        ctx, replace(ctx.org.nodes["geo"], questions=(FolderQuestion(STRAY.partition(":")[2], ("26GT302",)),))
    )


def a_client(ctx):
    put(ctx, replace(ctx.org.nodes["26GT301"], client="County"))


def a_replaced_folder(ctx):
    put(ctx, replace(ctx.org.nodes["26GT302"], found_id="another"))


def an_unfinished_document(ctx):
    [found] = deliverables.waiting(ctx.tx, "acme")
    body = replace(found.body, choices=(("Make it", ""),))
    deliverables.change(ctx.tx, found, body=serialization.dump(deliverables.Body, body))


def a_suspicion(ctx):
    [proposal] = proposals.waiting(ctx.tx, "acme")
    check = proposals.get_check(ctx.tx, "acme", proposal.id)
    found = Suspicion(proposal.change.rules[0], ctx.org.history("R-07")[-1], "", "", "They differ.")
    proposals.change_check(ctx.tx, check, findings=replace(check.findings, suspicions=(found,)))


PROPOSED = ("tech: rule propose 26GT301 Sign it.",)
APPROVED = "quality: approve ID --unchecked"
ASKED = ("chemist: request access 26GT301",)
WALLED = (a_stray_folder,)
NO_WALLS = ("insider: unrestrict 26GT399",)
CRM = (a_connector,)

RUNS = {
    **dict.fromkeys(
        ("help", "home", "waiting", "timezone", "break-glass list", "link", "proposals"), Run(ANY)
    ),
    **dict.fromkeys(
        ("rules", "preview", "policy", "exceptions", "tree", "tasks", "grants"), Run(ANY, "26GT301")
    ),
    "setup": Run(NOBODY),
    "invited": Run(ANY, {"channel": f"slack:{HARBOR}"}),
    "open form": Run(ANY, {"command": "rules"}),
    # Answers and work
    **dict.fromkeys(("answer", "why", "download"), Run(READ, "WAITING")),
    "accept": Run(REVIEW, "WAITING"),
    **dict.fromkeys(("review", "claim", "pass"), Run(REVIEW, "WAITING")),
    "unreviewed": Run(ANY),
    "task review": Run(ASK, "geo density-report Manager by reviewer"),
    "return": Run(REVIEW, "WAITING Retest."),
    "stop": Run(ANY, {"id": "A-MINE"}, (a_request(state="pending"),)),
    "retry": Run(ANY, {"id": "A-MINE"}, (a_request(state="done", failure="It failed."),)),
    "ask instead": Run(ASK, {"id": "A-MINE", "node": "26GT301"}, (a_request(state="done"), a_closed_source)),
    "choose": Run(ANY, {"id": "A-MINE"}, (a_request(state="waiting"),)),
    "in words": Run(ANY, {"id": "A-MINE", "choice": "cancel"}, (a_request(state="done"), a_card)),
    "task start": Run(ASK, "density-report 26GT301 Test 14."),
    "fill": Run(ASK, "density-report 26GT301 {tests: [{station: a, compaction: 99}]}"),
    "make document": Run(ASK, {"id": "A-MINE"}, (a_request(state="done"), a_plain_answer)),
    "finish": Run(ASK, "WAITING", (an_unfinished_document,)),
    **dict.fromkeys(("submit", "refile"), Run(ASK, "WAITING")),
    # Routines
    **dict.fromkeys(("routines", "routine digest"), Run(ANY)),
    "routine add": Run(ASK, "26GT301 Well? --every day --at 9 --private"),
    "routine confirm": Run(ASK, {"id": "RT-1"}, (a_routine(state="draft"),)),
    "routine edit": Run(ASK, "RT-1 --at 10", (a_routine(),)),
    **dict.fromkeys(("routine run", "routine resume"), Run(ASK, "RT-1", (a_routine(),))),
    **dict.fromkeys(
        ("routine pause", "routine history"),
        Run(MANAGE, "RT-1", (a_routine(f"slack:{TECH}", state="active"),)),
    ),
    "routine remove": Run(MANAGE, "RT-1 --yes", (a_routine(f"slack:{TECH}"),)),
    "routine take": Run(LEAD, "RT-1", (a_routine(f"slack:{TECH}"),)),
    "routine changes": Run(ASK, "RT-1 run", (a_routine(cron="", pattern="*.csv"),)),
    "routine files": Run(ASK, "RT-1 run", (a_routine(),)),
    # Folders
    "scan": Run(MANAGE, "geo"),
    "folder allow": Run(NOBODY),
    "folder connect": Run(MANAGE, "env", (a_place,)),
    "folder confirm": Run(MANAGE, "26GT302", (a_replaced_folder,)),
    "folder match": Run(MANAGE, f"geo {reference(STRAY)} new", (a_doubtful_folder,)),
    "clients": Run(ANY),
    "client rename": Run(ASK, "County Shire", (a_client,)),
    "client set": Run(ASK, "26GT301 County"),
    **dict.fromkeys(("read", "folder check"), Run(READ, "26GT301")),
    "search": Run(READ, "geo clay"),
    "index": Run(READ | MANAGE, "26GT301"),
    "query": Run(READ, "26GT301 hours.csv"),
    "folder list": Run(LEAD, "26GT399", WALLED),
    **dict.fromkeys(("folder open", "folder claim"), Run(LEAD, f"26GT399 {reference(STRAY)}", WALLED)),
    "folder release": Run(LEAD, "26GT399 26GT301 notes.txt", WALLED),
    "mount": Run(MANAGE, "geo"),
    "drift": Run(MANAGE, "geo"),
    # Rules and proposals
    **dict.fromkeys(("history", "rule show"), Run(ANY, "R-40")),
    "import": Run(ASK, "26GT301"),
    "rule propose": Run(ASK, "26GT301 Sign it."),
    "propose from": Run(ASK, {"text": "Sign it."}),
    "rule edit": Run(ASK, "R-07 Flag it."),
    "rule move": Run(ASK, "R-07 26GT302"),
    **dict.fromkeys(("rule retire", "promote"), Run(ASK, "R-40")),
    "rule rollback": Run(ASK, "R-07 1", ("tech: rule edit R-07 Flag it.", APPROVED)),
    "doc propose": Run(ASK, "26GT301 Glossary A lift is a layer."),
    "doc load": Run(ASK, "26GT301 Glossary"),
    "policy propose": Run(ASK, "26GT301 --deny calculate"),
    "policy add": Run(ASK, "deny calculate 26GT301"),
    "policy remove": Run(ASK, "deny web.* geo"),
    "task propose": Run(ASK, "geo memo Write a memo."),
    **dict.fromkeys(("task new", "task form"), Run(ASK, "Letter")),
    "task change": Run(ASK, "density-report Add a date."),
    "task correct": Run(ASK, "Add a date.", (a_draft,)),
    **dict.fromkeys(("task sample", "task send", "task discard"), Run(ASK, "", (a_draft,))),
    "task rename": Run(ASK, "density-report Compaction"),
    "task retire": Run(ASK, "density-report"),
    "task restore": Run(ASK, "density-report", (retired("geo/density-report"),)),
    "overlay rename": Run(ASK, "county-roads Roads"),
    "overlay retire": Run(ASK, "county-roads"),
    "overlay restore": Run(ASK, "county-roads", (retired("county-roads"),)),
    "letterhead": Run(ASK, "geo"),
    "task define": Run(ASK, "geo memo fields: [a]"),
    "task load": Run(ASK, "geo memo firm.yaml"),
    "node propose": Run(ASK, "26GT301 --token-budget 9000"),
    "overlay use": Run(ASK, "county-roads 26GT302"),
    "overlay drop": Run(ASK, "county-roads 26GT301"),
    "overlay share": Run(OWNER, "county-roads bolt"),
    "exception request": Run(ASK, f"R-01 26GT301 Asked. --until {SOON}"),
    "exception end": Run(
        APPROVE, "X-01", (f"tech: exception request R-01 geo Asked. --until {SOON}", APPROVED)
    ),
    "proposal": Run(ANY, "ID", PROPOSED),
    "approve": Run(APPROVE, "ID --unchecked", PROPOSED),
    "reject": Run(APPROVE, "ID No.", PROPOSED),
    "settle": Run(APPROVE, "ID 1 dismiss They agree.", (*PROPOSED, a_suspicion)),
    "withdraw": Run(ASK, "P-1", ("me: rule propose 26GT301 Sign it.",)),
    "lint": Run(APPROVE, "geo"),
    "findings": Run(ANY, "ID", ("quality: lint geo",)),
    # The tree and its channels
    "node add": Run(MANAGE, "project NEW1 --under geo"),
    "node rename": Run(MANAGE, "26GT301 Quay"),
    "move": Run(MANAGE, "26GT302 env"),
    **dict.fromkeys(("close", "pause"), Run(MANAGE, "26GT301")),
    "reopen": Run(MANAGE, "25GT100"),
    "archive": Run(MANAGE, "26GT301 --yes"),
    "unarchive": Run(OWNER, "26GT301", ("it: archive 26GT301 --yes",)),
    "restrict": Run(GRANT, "26GT301"),
    "unrestrict": Run(LEAD, "26GT399", WALLED),
    "resume": Run(MANAGE, "geo", ("it: pause geo",)),
    "timezone set": Run(MANAGE, "Europe/Oslo"),
    "bind": Run(MANAGE, "26GT301", ("it: unbind",)),
    "unbind": Run(MANAGE),
    "outsiders": Run(LEAD, "allow"),
    **dict.fromkeys(("outbox", "outbox retry"), Run(MANAGE)),
    # Access
    "can": Run(ANY, "tech ask 26GT301"),
    "grant": Run(GRANT, "chemist viewer 26GT301"),
    "revoke": Run(GRANT, "tech member geo"),
    "deny": Run(GRANT, "tech 26GT301 --yes"),
    "delegate": Run(LEAD, f"tech 26GT301 --until {SOON}"),
    "connect": Run(ANY, "BCDF-2345"),
    "apps": Run(ANY),
    "disconnect": Run(ANY, "K-1", (a_connection,)),
    "link accounts": Run(OWNER, "tech teams:new"),
    "unlink": Run(OWNER, "teams:new", ("owner: link accounts tech teams:new",)),
    "request access": Run(ANY, "26GT399"),
    **dict.fromkeys(("permit", "decline"), Run(GRANT, "ID", ASKED)),
    "break-glass": Run(OWNER, "viewer 26GT301 Away."),
    "break-glass review": Run(AUDIT, "ID", ("owner: break-glass viewer 26GT301 Away.",)),
    "access": Run(AUDIT, "tech"),
    "access review": Run(AUDIT, "geo"),
    "offboard": Run(OWNER, "tech --yes"),
    # Oversight
    **dict.fromkeys(("overview", "billing"), Run(COSTS, "geo")),
    "rule health": Run(AUDIT, "geo"),
    "rule revisit": Run(APPROVE, f"R-07 {SOON}"),
    # The firm file
    "apply": Run(ASK | MANAGE, "firm.yaml", NO_WALLS),
    "plan": Run(ANY, "firm.yaml", NO_WALLS),
    "export": Run(ANY, "", NO_WALLS),
    # Accounts
    "connections": Run(ANY, "26GT301"),
    "connectors": Run(ANY),
    "credential set": Run(MANAGE, "geo anthropic"),
    "credential remove": Run(MANAGE, "geo crm", CRM),
    "credential share": Run(LEAD, "geo crm", CRM),
    "credential rotate": Run(NOBODY),
    "connector add": Run(MANAGE, "erp https://erp.example/mcp"),
    "connector remove": Run(MANAGE, "crm", CRM),
    "connector refresh": Run(MANAGE, "crm geo", CRM),
    "connector trust": Run(APPROVE, "crm.send", CRM),
    "connector class": Run(LEAD, "crm.lookup read-only", CRM, "I have asked"),
    **dict.fromkeys(("call allow", "call deny"), Run(REVIEW, "C-1", (a_call,))),
    # Money
    **dict.fromkeys(("costs", "costs csv", "budgets"), Run(COSTS, "26GT301")),
    **dict.fromkeys(("budget set", "budget limit", "costs hourly"), Run(MANAGE, "26GT301 5")),
    "costs energy": Run(MANAGE, "claude-sonnet-5 1 2 Estimated."),
    # Evidence
    "evidence": Run(AUDIT & READ, "WAITING"),
    "rule used": Run(READ, "R-07", (), "0 answers"),
    "rule recall": Run(REVIEW, "R-07 1 Wrong."),
    "rehearse": Run(APPROVE & READ, "ID", PROPOSED),
    **dict.fromkeys(("audit search", "retention"), Run(AUDIT, "26GT301")),
    "audit verify": Run(AUDIT),
    "audit export": Run(AUDIT, "ROLE.jsonl", NO_WALLS),
    "audit publish": Run(AUDIT, f"slack:{HARBOR}"),
    "retention set": Run(OWNER, "26GT301 30 --yes"),
    "erase": Run(OWNER, "26GT301 --yes"),
    "hold place": Run(AUDIT, "26GT301 Claim --yes"),
    "hold release": Run(AUDIT, "26GT301 Over --yes", ("me: hold place 26GT301 Claim --yes",)),
}


def staff(cli, tmp_path, monkeypatch):
    """The sample firm with a folder, two reports, and one person in each role on the org.

    Returns the id of the report that waits for review.
    """
    monkeypatch.chdir(tmp_path)
    firm = quick_yaml.load(FIRM.read_text())
    firm["lines"][0]["tasks"][0]["deliverable"] = quick_yaml.load(REPORT)
    firm["lines"][0] |= {"storage_root": "files", "key_pattern": "{YY}GT{NNN}_{Name}"}
    for role in ANY:
        firm["people"][f"a-{role}"] = [f"slack:U0A{role.upper()}"]
        firm["grants"].setdefault(role, []).append(f"a-{role}")
    (tmp_path / "files" / "26GT301_Harbor Road").mkdir(parents=True)
    (tmp_path / "files" / "26GT301_Harbor Road" / "hours.csv").write_text("Name,Hours\nAna,2\n")
    (tmp_path / "firm.yaml").write_text(quick_yaml.dump(firm))
    cli.ok("apply", "firm.yaml")
    cli.ok("scan")
    filled(cli)
    return filled(cli, accept="")


def as_insider(tx, who, command):
    """Work that leaves the gate for a folder or a server has been authorized, and is not done here."""
    account = orgs.load(tx, "acme").person(who).accounts[0]
    place = {"workspace": "slack:T0ACME", "channel": f"slack:{HARBOR}"}
    caller = Caller(account, COMMAND_LINE if command.where == "cli" else CHAT, "acme", **place)
    with patch("sys.stdin", io.StringIO("sk-ant-unused\n")):
        command.prepare()
    caller = replace(caller, audience=Audience(place["channel"], private=False))
    outcome = gate.run_phase(tx, command, caller, time.time())
    return said("It ran.") if isinstance(outcome, Slow) else outcome


def tried(tx, role, words, run, waiting):
    return as_insider(tx, f"a-{role}", prepared(tx, role, words, run, waiting))


def prepared(tx, role, words, run, waiting):
    """Takes the steps before the run, and gives the run's command."""
    me, id = f"a-{role}", ""

    def typed(text):
        tokens = tokenize(text.replace("WAITING", waiting).replace("ROLE", role).replace("ID", id))
        return parse(tokens, CATALOGUE, lambda _: True)

    for step in run.before:
        if callable(step):
            step(gate.context(tx, Caller(f"slack:U0A{role.upper()}", org="acme"), time.time()))
            continue
        who, _, text = step.partition(": ")
        reply = as_insider(tx, me if who == "me" else who, typed(text))
        assert who == "me" or not reply.refusal, (step, reply.refusal)
        details = queries.search(tx, "acme", Search(), 1)[0].details
        id = reply.data.get("check") or next(
            (details[name] for name in ("proposal", "petition", "break_glass") if name in details), ""
        )
    return CATALOGUE[words].build(run.given) if isinstance(run.given, dict) else typed(f"{words} {run.given}")


class Undone(Exception):
    """Rolls a try back."""


def misjudged(tx, waiting):
    """Tries every command in every role, and describes each outcome that is not as listed."""
    orgs.load(tx, "acme")  # or it would be forgotten with each try that is undone
    for (words, run), role in product(RUNS.items(), sorted(ANY)):
        with suppress(Undone), tx.attempt():
            reply = tried(tx, role, words, run, waiting)
            raise Undone
        stopped = bool(reply.refusal or (run.instead and reply.message.text.startswith(run.instead)))
        if isinstance(reply.refusal, BadUsage | Unconfirmed) or stopped == (role in run.roles):
            yield f"{words}, as {role}: {reply.message.text or 'It ran.'}"
