"""Runs the program in a process of its own."""

import asyncio
import os
import re
from contextlib import asynccontextmanager

import pytest

from tests.support.forked import launch
from tests.support.world import Office


class Server:
    """It is forked, unless a test sets `installed`."""

    def __init__(self, folder):
        self.folder, self.process, self.starts, self.installed = folder, None, 0, False
        self.constants = {}

    async def run(self, *argv, env=()):
        out, err = self.folder / "run.out", self.folder / "run.err"
        process = await launch(argv, self.folder, os.environ | dict(env), out, err, self.installed)
        return await process.wait(), out.read_text(), err.read_text()

    async def start(self, env):
        self.starts += 1
        self.env, self.log = env, self.folder / f"serve-{self.starts}.log"
        self.process = await launch(
            ["serve"], self.folder, os.environ | env, self.log, self.log, self.installed, self.constants
        )
        async with asyncio.timeout(60):
            while not (ready := re.search(r"Ready at (http://[\d.:]+\d)", self.log.read_text())):
                assert self.process.returncode is None, self.log.read_text()
                await asyncio.sleep(0.05)
        self.url = ready[1]

    async def kill(self):
        if self.process and self.process.returncode is None:
            self.process.kill()
            await self.process.wait()


@pytest.fixture
async def server(tmp_path):
    server = Server(tmp_path)
    yield server
    await server.kill()
    for log in tmp_path.glob("serve-*.log"):
        assert "Traceback" not in log.read_text()


@pytest.fixture
def serving(server, workspace, model, cli):
    @asynccontextmanager
    async def serving(socket=True):
        await server.start(workspace.env(socket=socket) | model.env())
        if socket:
            await workspace.connected()
        else:
            workspace.events_url = f"{server.url}/slack/events"
        yield Office(workspace, model, cli)
        await server.kill()
        if os.environ.get(
            "LOADPATH_DATABASE_URL"
        ):  # spares the wait for a heartbeat, which the fault run has
            cli.sql("DELETE FROM procrastinate_workers")

    return serving
