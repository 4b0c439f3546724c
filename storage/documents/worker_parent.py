"""The workers' parent: it imports what a job needs, forks a confined worker for it, and reports how that ended.

Its standard input is a socket to the bot. Each job brings a socket of its own, which only the worker reads.
"""

import gc
import json
import os
import resource
import socket
import sys
from contextlib import suppress
from importlib import import_module

from tree.errors import Refused

REFUSED, FAILED = 3, 4
DAMAGED = ("it is damaged, or not what its name says.", "Open it and save a fresh copy.")
TOO_COMPLEX = ("it is too complex to read within the limits.", "Split it up, or save a simpler copy.")


def _serve(control: socket.socket) -> None:
    os.nice(5)
    gc.set_threshold(100_000)  # a reader makes many small objects that it keeps, and few cycles
    while (received := socket.recv_fds(control, 4096, 1))[0]:
        with socket.socket(fileno=received[1][0]) as channel:
            for module in received[0].decode().split():
                if module not in sys.modules:
                    import_module(module)
            gc.freeze()  # or a worker's collector would copy every page of this process
            if not (worker := os.fork()):
                status = FAILED
                try:
                    control.close()
                    ending, output = _work(channel)
                    channel.sendall(output)
                    status = ending
                finally:
                    os._exit(status)
        control.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))


def _work(channel: socket.socket) -> tuple[int, bytes]:
    with channel.makefile("rb") as job:
        function, arguments, seconds, memory = json.loads(job.readline())
        _confine(seconds, memory)
        data = job.read()
    module, _, name = function.partition(":")
    try:
        return 0, getattr(sys.modules[module], name)(data, *arguments)
    except Refused as refusal:
        return REFUSED, json.dumps([refusal.cause, refusal.remedy]).encode()
    except (MemoryError, RecursionError):
        return REFUSED, json.dumps(TOO_COMPLEX).encode()
    except BaseException as error:  # a panic in a Rust library is no `Exception`
        return FAILED, type(error).__name__.encode()  # its message may quote the file


def _confine(seconds: int, memory: int) -> None:
    """Limits the worker. The CPU limit ends one whose bot was killed. macOS refuses a memory limit."""
    for limit, most in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_CPU, seconds),
        (resource.RLIMIT_AS, memory),
    ):
        with suppress(ValueError, OSError):
            resource.setrlimit(limit, (most, most))


if __name__ == "__main__":
    _serve(socket.socket(fileno=0))
