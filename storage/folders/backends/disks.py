"""Reads and replaces mounted files under one root, locally without following a link, or through fsspec."""

import errno
import os
import secrets
import stat
from contextlib import suppress

from storage.folders.backends.shares import Share, os_errors
from storage.folders.backends.stores import LocalStore, Parts, RemoteStore
from tree.errors import Refused

MAX_FILE_BYTES = 5_000_000


class Changed(Refused):
    def __init__(self) -> None:
        super().__init__("Somebody changed it just now, so it was left alone.")


class LocalDisk(LocalStore):
    def get(self, parts: Parts) -> bytes | None:
        """None if there is no such file. A link, there or on the way, is refused."""
        try:
            with self._opened(parts[:-1]) as folder:
                return _read(folder, parts[-1])
        except FileNotFoundError:
            return None
        except OSError as error:
            if error.errno in (errno.ELOOP, errno.ENOTDIR):
                raise Refused("It or its folder is a link, and links are not followed.") from None
            raise

    def has_folder(self, parts: Parts) -> bool:
        with suppress(OSError), self._opened(parts):
            return True
        return False

    def swap(self, existing: Parts, new: Parts, old: bytes | None, data: bytes | None) -> None:
        """Puts `data` in place of `old` in one step. None stands for no file."""
        if old is None:
            try:
                return self.create(existing, new, data or b"")
            except FileExistsError:
                raise Changed from None
        draft = f".loadpath-{secrets.token_hex(8)}"
        with self._opened((*existing, *new[:-1])) as folder:
            try:
                if data is not None:
                    _write(folder, draft, data, os.stat(new[-1], dir_fd=folder, follow_symlinks=False))
                if _read(folder, new[-1]) != old:
                    raise Changed
                if data is None:
                    return os.unlink(new[-1], dir_fd=folder)
                return os.replace(draft, new[-1], src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)


class RemoteDisk(RemoteStore):
    def get(self, parts: Parts) -> bytes | None:
        try:
            return _bounded(self.read(parts, MAX_FILE_BYTES + 1))
        except FileNotFoundError:
            return None
        except OSError:
            # S3 refuses any range of an empty object.
            if any(entry.name == parts[-1] and not entry.size for entry in self.entries(parts[:-1])):
                return b""
            raise

    def has_folder(self, parts: Parts) -> bool:
        with suppress(OSError):
            self.entries(parts)
            return True
        return False

    def swap(self, existing: Parts, new: Parts, old: bytes | None, data: bytes | None) -> None:
        if old is None or self.share.protocol != "s3":
            try:
                return self.create(existing, new, data or b"")
            except FileExistsError:
                raise Changed from None
        if self.get((*existing, *new)) != old:
            raise Changed
        address = self.share.address("/".join((*existing, *new)))
        with os_errors():
            if data is None:
                self.share.fs.rm_file(address)
            else:
                self.share.fs.pipe_file(address, data)
        return None


Disk = LocalDisk | RemoteDisk


def disk_of(share: Share) -> Disk:
    return LocalDisk(share.base) if share.protocol == "file" else RemoteDisk(share)


def _read(folder: int, name: str) -> bytes:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise Refused("It is not a plain file.")
        with open(descriptor, "rb", closefd=False) as file:
            return _bounded(file.read(min(os.fstat(descriptor).st_size, MAX_FILE_BYTES) + 1))
    finally:
        os.close(descriptor)


def _bounded(data: bytes) -> bytes:
    if len(data) > MAX_FILE_BYTES:
        raise Refused(f"It is over {MAX_FILE_BYTES:,} bytes.")
    return data


def _write(folder: int, name: str, data: bytes, like: os.stat_result) -> None:
    with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
        with suppress(OSError):  # some shares have no modes
            os.fchmod(file.fileno(), like.st_mode & 0o666)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
