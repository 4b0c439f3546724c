"""Lists, reads and creates by exact name, locally without following a link, or through fsspec."""

import os
import secrets
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from storage import whole_files
from storage.folders.backends.shares import Entry, Share, os_errors
from tree.errors import Refused

Parts = Sequence[str]


@dataclass(frozen=True, slots=True)
class LocalStore:
    """Walks down by descriptor, so that a link put in after a check is not followed either."""

    root: str

    def entries(self, parts: Parts) -> list[Entry]:
        found = []
        with self._opened(parts) as folder, os.scandir(folder) as items:
            for item in items:
                with suppress(FileNotFoundError):
                    found.append(_entry(item.name, item.stat(follow_symlinks=False)))
        return found

    def read(self, parts: Parts, most: int) -> bytes:
        with self._opened(parts[:-1]) as folder:
            descriptor = os.open(parts[-1], os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        with open(descriptor, "rb") as file:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise FileNotFoundError
            return file.read(most)

    def create(self, existing: Parts, new: Parts, data: bytes) -> None:
        draft = f".loadpath-{secrets.token_hex(8)}"
        with self._opened(existing, new[:-1]) as folder:
            try:
                with open(_create(folder, draft), "wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                whole_files.publish(draft, new[-1], folder)
            finally:
                with suppress(OSError):
                    os.unlink(draft, dir_fd=folder)
            with suppress(OSError):  # some network file systems cannot sync a folder
                os.fsync(folder)

    def remove_mark(self, parts: Parts, mark: str) -> None:
        with self._opened(parts) as folder:
            os.unlink(mark, dir_fd=folder)

    @contextmanager
    def _opened(self, existing: Parts, new: Parts = ()) -> Iterator[int]:
        folder = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for depth, name in enumerate((*existing, *new)):
                if depth >= len(existing):
                    _make_folder(folder, name)
                inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                os.close(folder)
                folder = inner
            yield folder
        finally:
            os.close(folder)


@dataclass(frozen=True, slots=True)
class RemoteStore:
    """Calls only those fsspec methods that take a path literally, never as a glob."""

    share: Share

    def entries(self, parts: Parts) -> list[Entry]:
        return self.share.entries("/".join(parts))

    def read(self, parts: Parts, most: int) -> bytes:
        with os_errors():
            return bytes(self.share.fs.cat_file(self.share.address("/".join(parts)), start=0, end=most))

    def create(self, existing: Parts, new: Parts, data: bytes) -> None:
        if self.share.protocol != "s3":
            raise Refused("SharePoint is read-only here, since a write could overwrite a file.")
        try:
            with os_errors():
                self.share.fs.pipe_file(self.share.address("/".join((*existing, *new))), data, mode="create")
        except OSError as error:
            # s3fs knows a lost race only by a detail of AWS's reply that SeaweedFS leaves out.
            if getattr(error.__cause__, "response", {}).get("Error", {}).get("Code") == "PreconditionFailed":
                raise FileExistsError from None
            raise

    def remove_mark(self, parts: Parts, mark: str) -> None:
        if self.share.protocol != "s3":
            raise PermissionError
        with os_errors():
            self.share.fs.rm_file(self.share.address("/".join((*parts, mark))))


def store_of(share: Share) -> LocalStore | RemoteStore:
    return LocalStore(share.base) if share.protocol == "file" else RemoteStore(share)


def _entry(name: str, status: os.stat_result) -> Entry:
    if stat.S_ISREG(status.st_mode):
        return Entry(name, "file", status.st_size, status.st_mtime)
    if stat.S_ISDIR(status.st_mode):
        return Entry(name, "folder", id=str(status.st_ino or ""))
    return Entry(name, "other")


def _create(folder: int, name: str) -> int:
    return os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)


def _make_folder(folder: int, name: str) -> None:
    try:
        os.mkdir(name, dir_fd=folder)
    except FileExistsError:
        # Another writer may have just made it. If it is unlisted, it is an alias such as GIT~1.
        if name not in os.listdir(folder):
            raise PermissionError from None
