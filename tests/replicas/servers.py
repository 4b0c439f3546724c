"""`loadpath serve` in child processes, which a test may kill, freeze and starve of disk."""

import asyncio
import resource
import signal
from contextlib import asynccontextmanager

from tests.benchmarks.processes import PROGRAM, environment

START_SECONDS = 120


class Server:
    def __init__(self, home, values):
        self.home, self.values = home, values
        self.process, self.output, self.url = None, [], ""
        home.mkdir(exist_ok=True)

    async def start(self):
        """Its output comes through a pipe, which a full disk does not stop."""
        self.process = await asyncio.create_subprocess_exec(
            PROGRAM,
            "serve",
            cwd=self.home,
            env=environment(self.home, self.values),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        ready = asyncio.get_running_loop().create_future()
        self._reading = asyncio.create_task(self._read(self.process, ready))
        return await asyncio.wait_for(ready, START_SECONDS)

    async def kill(self):
        if self.process and self.process.returncode is None:
            self.process.kill()
            await self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def wake(self):
        self.process.send_signal(signal.SIGCONT)

    def fill_disk(self, full=True):
        """With a file size limit of nothing, every write to every file fails."""
        limit = 0 if full else resource.RLIM_INFINITY
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))

    async def _read(self, process, ready):
        async for raw in process.stdout:
            self.output.append(line := raw.decode())
            if "Ready at " in line and not ready.done():
                self.url = line.partition("Ready at ")[2].partition(",")[0]
                ready.set_result(True)
        if not ready.done():
            ready.set_result(False)


@asynccontextmanager
async def servers(homes, values):
    """They start at the same moment."""
    fleet = [Server(home, values) for home in homes]
    try:
        assert all(await asyncio.gather(*(server.start() for server in fleet))), [s.output for s in fleet]
        yield fleet
    finally:
        for server in fleet:
            await server.kill()
