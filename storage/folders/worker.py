"""Runs a parser or a template in a process of its own, with limits on time and memory and none of the bot's secrets."""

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
    return call(f"{__name__}:_read", data, kind, indexes)


def call(function: str, data: bytes, *arguments: object) -> bytes:
    """`function`, named as `module:name`, takes `data` and the arguments, which travel as JSON."""
    seconds = limits.WORKER_SECONDS
    job = json.dumps([function, arguments, math.ceil(seconds) + 1, limits.WORKER_BYTES])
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
        logging.getLogger(__name__).info(
            "%s%s ended with %d: %s", function, arguments, done.returncode, error
        )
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


def _read(data: bytes, kind: str, indexes: list[int]) -> bytes:
    parser = import_module(f"storage.folders.formats.{kind}")
    return bytes(parser.render(data, indexes) if indexes else parser.parse(data).pack())


def _main() -> int:
    function, arguments, seconds, memory = json.loads(sys.argv[1])
    _confine(seconds, memory)
    module, _, name = function.partition(":")
    try:
        sys.stdout.buffer.write(getattr(import_module(module), name)(sys.stdin.buffer.read(), *arguments))
    except Refused as refusal:
        print(json.dumps([refusal.cause, refusal.remedy]))
        return _REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(_main())
