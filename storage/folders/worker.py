"""Runs a parser in a process of its own, with limits on time and memory and none of the bot's secrets."""

import json
import logging
import math
import os
import resource
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module

from storage.folders import limits
from tree.errors import Refused

_REFUSED = 3
_INHERITED = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")
_DAMAGED = (
    "it is damaged, locked with a password, too complex, or not what its name says.",
    "Open it and save a fresh copy.",
)
_slots = threading.BoundedSemaphore(limits.WORKERS)


def run(kind: str, data: bytes, indexes: tuple[int, ...] = ()) -> bytes:
    """The packed document or, given `indexes`, those pages as media."""
    seconds = limits.WORKER_SECONDS
    job = json.dumps([kind, indexes, math.ceil(seconds) + 1, limits.WORKER_BYTES])
    try:
        with _slots:
            done = subprocess.run(
                [sys.executable, "-P", "-m", __name__, job],
                input=data,
                capture_output=True,
                env={name: os.environ[name] for name in _INHERITED if name in os.environ},
                timeout=seconds,
            )
    except subprocess.TimeoutExpired:
        raise Refused(f"it took over {seconds:g} seconds.", "Split it up, or save a simpler copy.") from None
    if done.returncode == _REFUSED:
        raise Refused(*json.loads(done.stdout))
    if done.returncode:
        # Only the exception's class, since its message may quote the file.
        error = done.stderr.strip().rpartition(b"\n")[2].partition(b":")[0][:80].decode(errors="replace")
        logging.getLogger(__name__).info("The %s parser ended with %d: %s", kind, done.returncode, error)
        raise Refused(*_DAMAGED)
    return done.stdout


def _confine(seconds: int, memory: int) -> None:
    """The CPU limit ends a worker whose parent was killed. macOS refuses the limit on memory."""
    os.nice(5)
    for limit, most in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_CPU, seconds),
        (resource.RLIMIT_AS, memory),
    ):
        with suppress(ValueError, OSError):
            resource.setrlimit(limit, (most, most))


def _main() -> int:
    kind, indexes, seconds, memory = json.loads(sys.argv[1])
    _confine(seconds, memory)
    try:
        parser, data = import_module(f"storage.folders.formats.{kind}"), sys.stdin.buffer.read()
        sys.stdout.buffer.write(parser.render(data, indexes) if indexes else parser.parse(data).pack())
    except Refused as refusal:
        print(json.dumps([refusal.cause, refusal.remedy]))
        return _REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(_main())
