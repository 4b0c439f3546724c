"""Keeps parsed files on disk by content hash, for the owner's eyes only, dropping the least recently used."""

import os
import shutil
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

from storage import file_limits


class Cache:
    """Stores parsed files. Being full, damaged or unwritable only makes reading slower."""

    def __init__(self, directory: Path, most: int = file_limits.CACHE_BYTES) -> None:
        self._directory, self._most = directory / "parsed", most
        self._added = most  # since the last trim

    def get(self, key: str) -> bytes | None:
        with suppress(OSError):
            stored = (self._directory / key).read_bytes()
            if stored[:4] == _checksum(stored[4:]) and stored[4:]:
                os.utime(self._directory / key)
                return stored[4:]
        return None

    def put(self, key: str, value: bytes) -> None:
        with suppress(OSError):
            self._directory.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._directory.mkdir(0o700, exist_ok=True)
            self._directory.chmod(0o700)
            descriptor, draft = tempfile.mkstemp(dir=self._directory)
            with open(descriptor, "wb") as file:
                file.write(_checksum(value) + value)
            os.replace(draft, self._directory / key)
            # Trimming looks at every entry, so it waits until a hundredth of the room has been added.
            self._added += self._charged(len(value))
            if self._added > self._most // 100:
                self._added = 0
                self._trim()

    def clear(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)

    def _charged(self, size: int) -> int:
        return max(size, self._most // file_limits.CACHE_ENTRIES)

    def _trim(self) -> None:
        stats = {path: path.stat() for path in self._directory.iterdir()}
        size = 0
        for path in sorted(stats, key=lambda path: stats[path].st_mtime_ns, reverse=True):
            size += self._charged(stats[path].st_size)
            if size > self._most:
                path.unlink(missing_ok=True)


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(4)
