"""A policy decision for the plugin: from the request to the reply of `loadpath serve`, with its log entry."""

import random
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from statistics import median

import aiohttp

from storage import app_connections, orgs
from storage.app_connections import AppConnection
from storage.database import Database
from tests.benchmarks.firms import SIZES
from tests.benchmarks.processes import PROGRAM, started
from tests.benchmarks.results import figure, percentile, row
from tests.benchmarks.stage import staged
from tests.fakes.loopback import HOST, free_port
from tree.access import decide
from tree.nodes import Policy

CALLS, PEOPLE, FILES = 2_000, 50, 20
TOOLS = ("Read", "Grep", "Edit", "Bash", "WebFetch", "mcp__crm__getDeal")


def prepare(home, jobs, url):
    """Gives every project a folder, and returns some people's tokens, each with a job of theirs on the share."""
    now, sessions = time.time(), []
    with closing(Database(home)) as database, database.transaction() as tx:
        org = orgs.load(tx, "bench")
        lines = [replace(line, storage_root=f"{jobs}/{line.key}") for line in org.children(org.root, "line")]
        projects = [replace(node, folder=f"2026/{node.key}") for node in org.nodes if node.kind == "project"]
        root = replace(org.root, policy=Policy(("files.*", "web.*", "apps.data")))
        orgs.save(tx, org, org.put(root, *lines, *projects), now)
        for project in random.Random(1).sample(projects, PEOPLE):
            actor = org.actor(org.grants.at(project.key)[0].principal)
            if decide(org, actor, "ask", project, now):
                account = org.person(actor.id).accounts[0]
                about = project.key, org.key, account, "", "client", "Plugin", HOST, f"{url}/mcp", now, now
                token = app_connections.add(tx, AppConnection(*about)).access
                (field := jobs / org.line_of(project).key / project.folder / "Field").mkdir(parents=True)
                for number in range(FILES):
                    (field / f"{number}.txt").write_text("Notes")
                sessions.append(
                    (token, {"line": org.line_of(project).key, "path": f"{project.folder}/Field"})
                )
    return sessions


async def run(lab):
    rows = []
    for size in SIZES:
        home, port = lab.home(size), free_port()
        sessions = prepare(home, lab.folder(), url := f"http://{HOST}:{port}")
        async with staged(lab.org(size)) as stage, aiohttp.ClientSession() as http:
            env = stage.slack.env(True) | stage.claude.env()
            env |= {"LOADPATH_PORT": str(port), "LOADPATH_PUBLIC_URL": url}
            async with started([PROGRAM, "serve"], home, env, "Ready at") as server:
                waits, verdicts, cpu = [], Counter(), server.cpu_seconds()
                for number in range(CALLS):
                    token, job = sessions[number % len(sessions)]
                    tool, file = TOOLS[number % len(TOOLS)], job | {"path": f"{job['path']}/0.txt"}
                    target = {"Read": file, "Edit": file, "Grep": job}.get(tool)
                    call = {"job": job, "tool": tool, "target": target, "inside": {}}
                    headers, began = {"Authorization": f"Bearer {token}"}, time.perf_counter()
                    async with http.post(f"{url}/mcp/hooks/tool", json=call, headers=headers) as reply:
                        verdicts[(await reply.json())["verdict"]] += 1
                    waits.append((time.perf_counter() - began) * 1e3)
                cpu = (server.cpu_seconds() - cpu) / CALLS * 1e3
        assert verdicts.keys() == {"allow", "ask", "deny"}, verdicts
        note = f"p99 {figure(percentile(waits, 99))}, CPU {figure(cpu)}, first {figure(waits[0])}"
        rows.append(row(f"Plugin's policy decision, {size}", median(waits), "ms", note, under=10))
    return rows
