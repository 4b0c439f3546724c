"""Runs a parser or a template in a process of its own, with limits on time and memory and none of the bot's secrets.

Starting Python costs more than reading most files. So a parent that has only imported the libraries stays
running (`forking.py`), and forks a fresh worker for each job. No file passes through that parent.
"""

import atexit
import json
import logging
import math
import os
import queue
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from storage import file_limits
from storage.documents import worker_parent
from tree.errors import Refused

_INHERITED = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")
# Or glibc hands memory back after each page of a PDF, and asks for it again for the next.
# A second thread's own arena would take address space, which is what the memory limit counts.
_MEMORY = {"MALLOC_TOP_PAD_": str(32 * file_limits.MB), "MALLOC_ARENA_MAX": "1"}


class _Parent:
    """Runs one job at a time. It starts with its first, and ends when the bot does."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, modules: Sequence[str], job: bytes, seconds: float) -> tuple[int, bytes]:
        """Returns the worker's exit status and output. Raises `TimeoutError` past `seconds`."""
        deadline = time.monotonic() + seconds
        if self._process is None or self._process.poll() is not None:
            self._start()
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                socket.send_fds(self._control, [" ".join(modules).encode()], [theirs.fileno()])
            ours.settimeout(seconds)
            ours.sendall(job)
            ours.shutdown(socket.SHUT_WR)
            output = b"".join(iter(lambda: _receive(ours, deadline), b""))
        if not (status := _receive(self._control, deadline)):
            raise ConnectionError("the workers' parent has ended")
        return int(status), output

    def stop(self) -> None:
        if self._process:
            if self._process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._control.close()
            self._process = None

    def _start(self) -> None:
        self.stop()
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", worker_parent.__name__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=_MEMORY | {name: os.environ[name] for name in _INHERITED if name in os.environ},
                start_new_session=True,
            )


_parents = [_Parent() for _ in range(file_limits.WORKERS)]
_idle: queue.LifoQueue[_Parent] = queue.LifoQueue()  # the last one used is the likeliest to be running
for _parent in _parents:
    _idle.put(_parent)


def call(function: str, data: bytes, *arguments: object, imports: Sequence[str] = ()) -> bytes:
    """Calls `function` (`module:name`) in a worker, with `data` and arguments that travel as JSON.

    Its module and `imports` are loaded once, and not for each job.
    """
    seconds = file_limits.WORKER_SECONDS
    job = json.dumps([function, arguments, math.ceil(seconds) + 1, file_limits.WORKER_BYTES]).encode()
    parent = _idle.get()
    try:
        status, output = parent.run([function.partition(":")[0], *imports], b"%b\n%b" % (job, data), seconds)
    except BaseException as error:
        parent.stop()
        if isinstance(error, TimeoutError):
            raise Refused(
                f"it took over {seconds:g} seconds.", "Split it up, or save a simpler copy."
            ) from None
        if isinstance(error, OSError):
            logging.getLogger(__name__).warning("A worker could not be run: %s", error)
            raise Interrupted("the process that works on files stopped.", "Try again.") from None
        raise
    finally:
        _idle.put(parent)
    if status == worker_parent.REFUSED:
        raise Refused(*json.loads(output))
    if status:
        logging.getLogger(__name__).info("%s ended with %d: %r", function, status, output[:80])
        raise Refused(
            *(worker_parent.DAMAGED if status == worker_parent.FAILED else worker_parent.TOO_COMPLEX)
        )
    return output


class Interrupted(Refused):
    """The job was stopped for a reason that has nothing to do with the file."""


@atexit.register
def stop() -> None:
    """Ends the parents. The next job starts one again."""
    for parent in _parents:
        parent.stop()


def _receive(channel: socket.socket, deadline: float) -> bytes:
    channel.settimeout(max(deadline - time.monotonic(), 0.001))
    return channel.recv(1 << 18)
