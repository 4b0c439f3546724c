"""Opens a line's storage root through fsspec, with the credentials given and no others."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from tree.errors import Refused

Options = Mapping[str, Any]

_EXTRAS = {"s3": "s3", "msgd": "sharepoint"}
_CREDENTIALS = {"s3": ("key", "secret"), "msgd": ("client_id", "tenant_id", "client_secret")}
# Neither library escapes these, so a name that holds one would address something else.
_UNADDRESSABLE = {"file": (), "s3": ("?versionId=",), "msgd": ("%", "#", "?", ":")}
_S3_CONFIG = {
    "connect_timeout": 5,
    "read_timeout": 20,
    "retries": {"total_max_attempts": 2},
    "defaults_mode": "standard",  # "auto" would ask the instance metadata service
    "ignore_configured_endpoint_urls": True,
}


class Entry(NamedTuple):
    name: str
    kind: Literal["file", "folder", "other"]  # links, pipes and devices are "other"
    size: int = 0
    modified: float = 0
    id: str = ""  # of a folder, if the storage has one that survives a move


@dataclass(frozen=True, slots=True)
class Share:
    """Paths are relative to the root, and every failure is an OSError."""

    protocol: str
    fs: Any
    base: str

    def address(self, path: str) -> str:
        return f"{self.base.rstrip('/')}/{path}" if path else self.base

    def addressable(self, name: str) -> bool:
        return name not in ("", ".", "..") and not any(mark in name for mark in _UNADDRESSABLE[self.protocol])

    def entries(self, path: str) -> list[Entry]:
        address = self.address(path)
        with os_errors():
            listed = self.fs.ls(address, detail=True)
        # Object stores list a folder's own marker, and a file lists as itself.
        inside = (info for info in listed if info["name"].strip("/") != address.strip("/"))
        return [entry for entry in map(_entry, inside) if self.addressable(entry.name)]


def is_local(root: str) -> bool:
    return "://" not in root or root.startswith("file://")


def open_share(root: str, options: Options | None = None) -> Share:
    """Makes no connection yet. `options` are fsspec's storage options."""
    import fsspec

    protocol = "file" if is_local(root) else root.partition("://")[0]
    if protocol not in _UNADDRESSABLE or not root.strip():
        raise Refused("The storage root is not a folder, an s3:// address or a msgd:// address.")
    try:
        fs = fsspec.filesystem(protocol, **_explicit(protocol, options or {}))
    except ImportError:
        extra = _EXTRAS[protocol]
        remedy = f"Run `pip install '.[{extra}]'` in Loadpath's source."
        raise Refused(f"Support for {protocol}:// is not installed.", remedy) from None
    return Share(protocol, fs, root.rstrip("/") if protocol == "msgd" else fs._strip_protocol(root))


@contextmanager
def os_errors() -> Iterator[None]:
    """Each remote library has exceptions of its own."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(type(error).__name__) from error


def trouble(error: OSError) -> str:
    """In our own words, since a library's message may hold a path, an address or a key."""
    if isinstance(error, PermissionError):
        return "access was denied"
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return "it is not there"
    if isinstance(error, TimeoutError):
        return "the storage does not answer"
    return {28: "the disk is full", 30: "the storage is read-only"}.get(
        error.errno or 0, "the storage failed"
    )


def _explicit(protocol: str, options: Options) -> dict[str, Any]:
    """Given no credentials, the libraries would look for the machine's own, which belong to no node."""
    if protocol == "file":
        return {}
    needed = _CREDENTIALS[protocol]
    if not all(map(options.get, needed)) and not (protocol == "s3" and options.get("anon") is True):
        raise Refused("The storage root has no credentials.", f"Give its account's {' and '.join(needed)}.")
    explicit = {**options, "use_listings_cache": False}
    if protocol == "s3":
        explicit["config_kwargs"] = _S3_CONFIG | options.get("config_kwargs", {})
    return explicit


def _entry(info: dict[str, Any]) -> Entry:
    name = info["name"].rstrip("/").rpartition("/")[2]
    if info.get("islink") or info["type"] not in ("file", "directory"):
        return Entry(name, "other")
    if info["type"] == "directory":
        return Entry(name, "folder", id=str(info.get("id") or ""))
    when = info.get("LastModified") or info.get("mtime") or 0
    return Entry(name, "file", info["size"], when.timestamp() if isinstance(when, datetime) else when)
