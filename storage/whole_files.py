"""Writes a file so that it is whole or absent, even if the process is killed, and clears up after one that was."""

import errno
import fcntl
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tree.errors import Refused

PREFIX = ".loadpath-unfinished-"
SECONDS_TO_LOCK = 30
_LOCK = "unfinished.lock"  # without it, a folder is somebody else's, whatever its name
_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS)


def write(path: Path, data: bytes, replace: bool = False) -> None:
    with drafting(path, replace) as draft:
        draft.write_bytes(data)


@contextmanager
def drafting(path: Path, replace: bool = False) -> Iterator[Path]:
    """Gives a path to write to, in a folder of its own. The file takes `path` only if the block ends well."""
    taken = Refused(f"{path} already exists.", "Nothing is overwritten: move it, or choose another name.")
    if os.path.lexists(path) and not replace:
        raise taken
    with scratch(path.parent) as folder:
        draft = folder / "draft"
        yield draft
        _sync(draft)
        try:
            if replace:
                draft.replace(path)
            else:
                publish(str(draft), str(path))
        except FileExistsError:
            raise taken from None
    with suppress(OSError):  # some network file systems cannot sync a folder
        _sync(path.parent)


def publish(draft: str, name: str, folder: int | None = None) -> None:
    """Gives a finished draft its name, or raises FileExistsError. Both are relative to the open `folder`."""
    try:
        os.link(draft, name, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        # Many SMB shares have no hard links. Claim the name, then replace that empty claim.
        os.close(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder))
        os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """Gives a private folder for the length of the block. Its lock tells others that it is still in use."""
    clear_abandoned(parent)
    try:
        folder = Path(tempfile.mkdtemp(dir=parent, prefix=PREFIX))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(parent)) from None  # a name that the user knows
    try:
        with (folder / _LOCK).open("a") as lock, _removed_on_sigterm(folder):
            with suppress(OSError):  # where there are no locks, nobody can take it for abandoned either
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(parent: Path) -> None:
    """Removes the scratch folders of killed processes. A new one with no draft may be about to be locked."""
    for folder in parent.glob(f"{PREFIX}*"):
        with suppress(OSError):
            if folder.is_symlink():
                continue
            names, is_old = set(os.listdir(folder)), time.time() - folder.stat().st_mtime > SECONDS_TO_LOCK
            if is_old and not names:
                folder.rmdir()
            elif is_old or names - {_LOCK}:
                with (folder / _LOCK).open("r+") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)


@contextmanager
def _removed_on_sigterm(folder: Path) -> Iterator[None]:
    """Removes the folder on SIGTERM, which would otherwise end the process with no `finally`."""
    on_main = threading.current_thread() is threading.main_thread()
    if not on_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def end(*_: object) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGTERM, end)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
