"""Runs the program in a process of its own, forked from one that has already imported it and the SDKs.

The imports are most of what a start costs. A test of the start itself asks for the installed program.
"""

import asyncio
import gc
import multiprocessing
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from bot.start import start

PROGRAM = Path(sys.executable).with_name("loadpath")
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "tests",
        "pytest",
        "bot.main",
        "bot.server",
        "bot.claude.loop",
        "anthropic.resources",
        "genai_prices.data",
        "bot.demo.serve",
        "bot.programs.doctor.checkup",
        "storage.documents.writers.letterhead",
        "storage.documents.writers.word",
        "alembic.command",
    ]
)


async def launch(argv, folder, env, out, err, installed=False, constants=()):
    """Starts `loadpath`, with its output in the files `out` and `err`, which may be the same.

    `constants` gives a forked one other values, each by its module and name.
    """
    out.write_text("")
    err.write_text("")
    if installed:
        with out.open("a") as stdout, err.open("a") as stderr:
            return await asyncio.create_subprocess_exec(
                PROGRAM, *argv, cwd=folder, env=env, stdout=stdout, stderr=stderr
            )
    process = FORKS.Process(target=_run, args=(argv, folder, env, out, err, dict(constants)))
    await asyncio.to_thread(process.start)
    return Forked(process)


class Forked:
    """Answers to the same calls as asyncio's process."""

    def __init__(self, process):
        self._process, self.kill, self.terminate = process, process.kill, process.terminate

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        os.kill(self._process.pid, number)

    async def wait(self):
        while self.returncode is None:
            await asyncio.sleep(0.01)
        return self.returncode


def _run(argv, folder, env, out, err, constants):
    for (module, name), value in constants.items():
        setattr(import_module(module), name, value)
    gc.freeze()
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # as at a terminal, however the tests were started
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    with out.open("a") as stdout, err.open("a") as stderr:
        os.dup2(stdout.fileno(), 1)
        os.dup2(stderr.fileno(), 2)
    sys.argv = ["loadpath", *map(str, argv)]
    sys.exit(start())
