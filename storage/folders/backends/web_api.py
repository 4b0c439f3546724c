"""Calls a storage's web API as one account: it signs in, waits when it is told to, and keeps its token at home."""

import errno
import ipaddress
import random
import ssl
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, TypeVar

from cachetools import TTLCache

from storage.backoff import backoff
from storage.folders.backends.base import NoRoot, Trouble

T = TypeVar("T")
Json = dict[str, Any]

CONNECT_SECONDS, IDLE_SECONDS = 5, 20
TRIES = 4
FIRST_WAIT_SECONDS = 1.0
PATIENCE_SECONDS = 20  # of waiting in one call, which has to end within the folders' time limit
LONGEST_PAUSE_SECONDS = 3_600
RENEW_EARLY_SECONDS = 120
LOOKUP_SECONDS = 300
MAX_REPLY_BYTES = 50_000_000


class Reply(NamedTuple):
    status: int
    location: str
    retry_after: str
    body: bytes

    def json(self) -> Json:
        from pydantic_core import from_json

        return dict(from_json(self.body))


class Rejected(OSError):
    """The API refused a call, for a reason that no other error stands for."""

    def __init__(self, status: int) -> None:
        super().__init__(f"HTTP {status}")
        self.status = status


class WebApi(ABC):
    """There is one for each account in a process, so its token, connections and pauses are shared."""

    def __init__(self, origin: str) -> None:
        import httpx2

        self.origin = origin
        timeout = httpx2.Timeout(IDLE_SECONDS, connect=CONNECT_SECONDS)
        self._http = httpx2.Client(timeout=timeout, verify=_trusted(), follow_redirects=False)
        self._token, self._renew_at, self._paused_until = "", 0.0, 0.0
        self._signing_in, self._lock = threading.Lock(), threading.Lock()
        self._looked_up: TTLCache[Hashable, Any] = TTLCache(1_000, LOOKUP_SECONDS)

    @abstractmethod
    def _token_request(self) -> tuple[str, dict[str, str]]:
        """Where to ask for a token, and the form to send."""

    def _is_throttled(self, reply: Reply) -> bool:
        return reply.status == 429 or (reply.status == 503 and bool(reply.retry_after))

    def _error(self, reply: Reply) -> OSError:
        known = {
            401: PermissionError(),
            403: PermissionError(),
            404: FileNotFoundError(),
            409: FileExistsError(),
            423: Trouble("somebody has it open or checked out"),
            507: OSError(errno.ENOSPC, "no room"),
        }
        return known.get(reply.status, Rejected(reply.status))

    def get(self, address: str, **params: str) -> Json:
        return self.call("GET", address, params=params or None).json()

    def call(self, method: str, address: str, most: int = MAX_REPLY_BYTES, **request: Any) -> Reply:
        """Takes a path, or an address from a reply. Returns the first `most` bytes of a success or a redirect."""
        url = self.origin + address if address.startswith("/") else address
        if not url.startswith(f"{self.origin}/"):
            raise Trouble("the storage pointed to another server, which is not trusted")
        headers, token = request.pop("headers", {}), ""
        for _ in range(2):  # a token can be withdrawn before its time
            token = self._signed_in(refused=token)
            signed = {**headers, "Authorization": f"Bearer {token}"}
            reply = self._patiently(method, url, most, headers=signed, **request)
            if reply.status != 401:
                break
        if reply.status >= 400:
            raise self._error(reply)
        return reply

    def download(self, path: str, most: int, **params: str) -> bytes:
        """A redirect leads to an address that is its own permission, so no token goes there."""
        reply = self.call("GET", path, most, params=params or None)
        for _ in range(3):
            if not 300 <= reply.status < 400:
                break
            if not (is_loopback(reply.location) if is_loopback(self.origin) else is_web_link(reply.location)):
                raise Trouble("the storage pointed to another server, which is not trusted")
            reply = self._patiently("GET", reply.location, most)
        if reply.status != 200:
            raise self._error(reply)
        return reply.body

    def looked_up(self, key: Hashable, look: Callable[[], T]) -> T:
        """Keeps for a few minutes what seldom changes, such as a library's id."""
        with self._lock:
            known: T | None = self._looked_up.get(key)
        if known is None:
            known = look()
            with self._lock:
                self._looked_up[key] = known
        return known

    def _signed_in(self, refused: str) -> str:
        with self._signing_in:
            if self._token == refused or time.monotonic() >= self._renew_at:
                url, form = self._token_request()
                reply = self._patiently("POST", url, MAX_REPLY_BYTES, repeatable=True, data=form)
                if reply.status in (400, 401, 403):
                    raise Trouble("the storage account could not sign in, so its secret may have expired")
                if reply.status != 200:
                    raise Rejected(reply.status)
                given = reply.json()
                self._token = given["access_token"]
                self._renew_at = time.monotonic() + int(given["expires_in"]) - RENEW_EARLY_SECONDS
            return self._token

    def _patiently(self, method: str, url: str, most: int, repeatable: bool = False, **request: Any) -> Reply:
        """A write is repeated only after throttling. After any other failure, it may have taken effect."""
        import httpx2

        repeatable, give_up = repeatable or method == "GET", time.monotonic() + PATIENCE_SECONDS
        for tries in range(TRIES):
            self._wait(give_up)
            pause = backoff(tries, FIRST_WAIT_SECONDS, PATIENCE_SECONDS) * random.uniform(1, 1.25)
            try:
                reply = self._send(method, url, most, request)
            except httpx2.TimeoutException:
                raise TimeoutError from None
            except httpx2.TransportError:
                if not repeatable or tries:
                    raise Trouble("the storage cannot be reached") from None
                continue  # the server may have closed an idle connection
            if self._is_throttled(reply):
                asked = min(int(reply.retry_after), LONGEST_PAUSE_SECONDS) if reply.retry_after else pause
                self._paused_until = max(self._paused_until, time.monotonic() + asked)
            elif repeatable and reply.status in (500, 502, 503, 504) and tries < TRIES - 1:
                time.sleep(pause)
            else:
                return reply
        raise _busy()

    def _wait(self, give_up: float) -> None:
        """Calls during a pause would count against the account, so none is made."""
        while (left := self._paused_until - time.monotonic()) > 0:
            if self._paused_until > give_up:
                raise _busy()
            time.sleep(left)

    def _send(self, method: str, url: str, most: int, request: Json) -> Reply:
        with self._http.stream(method, url, **request) as response:
            body, most = bytearray(), most if response.is_success else MAX_REPLY_BYTES
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > most:
                    break
        wait = response.headers.get("Retry-After", "")
        location = response.headers.get("Location", "")
        return Reply(response.status_code, location, wait if wait.isdecimal() else "", bytes(body[:most]))


@contextmanager
def missing_as(words: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NoRoot(words) from None


def is_loopback(address: str) -> bool:
    from yarl import URL

    host = URL(address).host or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_web_link(address: str) -> bool:
    """Whether it is https, at a host with a public kind of name."""
    from yarl import URL

    url = URL(address)
    return url.scheme == "https" and "." in (host := url.host or "") and host[-1].isalpha() and not url.user


def _busy() -> OSError:
    return Trouble("the storage is busy, and has asked for a pause")


@cache
def _trusted() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()
