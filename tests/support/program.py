"""Runs the installed program in a process of its own."""

import asyncio
import os
import re
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.support.world import Office

PROGRAM = Path(sys.executable).with_name("loadpath")


class Server:
    def __init__(self, folder):
        self.folder, self.process, self.starts = folder, None, 0

    async def run(self, *argv, env=()):
        process = await asyncio.create_subprocess_exec(
            PROGRAM, *argv, cwd=self.folder, env=os.environ | dict(env), stdout=-1, stderr=-1
        )
        out, err = await process.communicate()
        return process.returncode, out.decode(), err.decode()

    async def start(self, env):
        self.starts += 1
        self.env, self.log = env, self.folder / f"serve-{self.starts}.log"
        with self.log.open("w") as log:
            self.process = await asyncio.create_subprocess_exec(
                PROGRAM, "serve", cwd=self.folder, env=os.environ | env, stdout=log, stderr=log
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
