"""Run one of the installed Node programs for the length of a test."""

import asyncio
import contextlib
import json
import tempfile
from pathlib import Path

from tests.fakes.loopback import HOST

RIGS = Path(__file__).parents[2] / ".rigs"
START_SECONDS = 30


def available():
    return (RIGS / "installed").exists() and (RIGS / "bin" / "node").exists()


@contextlib.asynccontextmanager
async def running(program, arguments, port, config, env=()):
    """Run a program in a scratch folder that holds `config` as config.json, once it listens on `port`."""
    assert available(), "Run tests/rigs/install.sh first"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        log = Path(folder, "output.log")
        with log.open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                RIGS / "bin" / "node",
                (RIGS / "node_modules" / ".bin" / program).resolve(),
                *arguments,
                cwd=folder,
                env={"HOME": folder, **dict(env)},  # Nothing is inherited, so no real key can reach it.
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            assert await _listens(process, port), f"{program} did not start:\n{log.read_text()}"
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()


async def _listens(process, port):
    deadline = asyncio.get_running_loop().time() + START_SECONDS
    while process.returncode is None and asyncio.get_running_loop().time() < deadline:
        try:
            _, writer = await asyncio.open_connection(HOST, port)
        except OSError:
            await asyncio.sleep(0.05)
        else:
            writer.close()
            return True
    return False
