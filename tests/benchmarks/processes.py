"""Child processes that see no real key, address or proxy, and what Linux says they have used."""

import asyncio
import importlib.util
import os
import re
import resource
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

PROGRAM = Path(sys.executable).with_name("loadpath")
INHERITED = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONPATH")
TIMEOUT_SECONDS = 180


class Finished(NamedTuple):
    seconds: float
    cpu_seconds: float
    out: str


def environment(home, values=()):
    inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
    return inherited | {"HOME": str(home), "LOADPATH_HOME": str(home), "LOADPATH_PORT": "0"} | dict(values)


def python_with(package, variable):
    """The Python of the venv that `variable` names, or else this one if it has the package."""
    if venv := os.environ.get(variable):
        return Path(venv).absolute() / "bin" / "python"
    return Path(sys.executable) if importlib.util.find_spec(package) else None


def loadpath(home, *words):
    return finish([PROGRAM, *words], home)


def finish(argv, home, values=()):
    env, cpu, started = environment(home, values), _children_cpu(), time.perf_counter()
    done = subprocess.run(argv, cwd=home, env=env, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert done.returncode == 0, (done.stderr or done.stdout)[-2000:]
    return Finished(time.perf_counter() - started, _children_cpu() - cpu, done.stdout)


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _cpu_seconds(pid):
    own = time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) gives
    ended = sum(map(int, _status(pid)[13:15])) / os.sysconf("SC_CLK_TCK")  # in steps of 10 ms
    running = 0
    for other in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):  # it has just ended
            if int(_status(other)[1]) == pid:
                running += _cpu_seconds(int(other))
    return own + ended + running


def _status(pid):
    """The fields of proc_pid_stat(5), from the state on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


class Child(NamedTuple):
    pid: int
    ready: re.Match

    def cpu_seconds(self):
        """User and system time of all its threads, and of the processes that it has started."""
        return _cpu_seconds(self.pid)

    def peak_megabytes(self):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1]) * 1024 / 1e6


@asynccontextmanager
async def started(argv, home, values, ready):
    """Runs a server, from when its output matches `ready` to the end of the block."""
    log = home / "output.log"
    with log.open("w") as out:
        process = subprocess.Popen(argv, cwd=home, env=environment(home, values), stdout=out, stderr=out)
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (match := re.search(ready, log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-2000:]
            await asyncio.sleep(0.05)
        yield Child(process.pid, match)
    finally:
        process.kill()
        process.wait()
        if "Traceback" in (output := log.read_text()):
            print(output[-2000:], file=sys.stderr)
