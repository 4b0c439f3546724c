"""What the request path needs from a chat platform. Ids carry their platform: `slack:C012AB3CD`."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from typing import NamedTuple, Protocol

from cachetools import TTLCache

from bot.chat.deletions import NOW_READS
from bot.chat.markup import Origin
from bot.messages import Message
from storage.requests import Attachment, Request, Turn
from tree.errors import Refused
from tree.people import Roster
from tree.readers import Audience, Envelope
from tree.times import Instant

# How a front end writes a person, group or channel into the text that it hands over.
# A platform's id is ASCII, and in some languages the next word follows it with no space.
MENTION = re.compile(
    r"@((?:group:|channel:)?(?:(?:slack|teams):(?a:19:[\w\-]+@thread\.\w+|[\w\-]+)|demo:[\w\-]+))"
)
TOO_LARGE = "too large"
EXPIRED = "its link has expired"
JUST_READ_THREADS, JUST_READ_SECONDS = 1_000, 2

Announce = Callable[[Request], Awaitable[None]]  # tells the asker privately that the answer is on its way


class ChatError(Exception):
    """The text is the platform's error code.

    `retryable` says that the same call may soon work, and `gone` that it never will, since its message, thread
    or person no longer exists. Any other error lasts until somebody mends it. `needed` has the scopes
    of which the app lacks one, if the platform names them.
    """

    def __init__(self, code: str, retryable: bool, gone: bool = False, needed: str = "") -> None:
        from bot.metrics import CHAT_ERRORS  # the command line starts sooner without Prometheus' client

        super().__init__(code)
        self.code, self.retryable, self.gone, self.needed = code, retryable, gone, needed
        CHAT_ERRORS.labels(str(retryable).lower()).inc()


class Unreachable(Refused):
    """A platform does not answer, which may pass, unlike its refusing the credentials."""


class Profile(NamedTuple):
    """What the chat platform says about an account."""

    account: str
    name: str
    outsider: bool = False  # a guest, or from another company
    bot: bool = False
    admin: bool = False
    deactivated: bool = False
    zone: str = ""  # their time zone, if the platform has said


class Said(NamedTuple):
    """A message in a thread that is not the bot's own."""

    id: str
    at: Instant
    speaker: str  # an account, or the name of a bot that has none
    text: str
    files: tuple[Attachment, ...] = ()
    origins: tuple[Origin, ...] = ()
    replies: int = 0  # in the thread that it begins, if the platform said
    is_notice: bool = False  # the platform itself wrote it, as it does a reminder


def remembered(turns: Iterable[Turn]) -> list[Said]:
    """Returns the stored questions as they now stand, for when the platform does not show a thread."""
    return [
        Said(r.message, r.at, r.asker, r.text if now_reads is None else now_reads, tuple(r.attachments))
        for r, now_reads in ((turn.request, turn.now_reads) for turn in turns)
        if r.spoken and now_reads != NOW_READS
    ]


class Uploads(NamedTuple):
    """The platform's ids for one delivery's file, where an upload cannot carry the key."""

    tried: list[str]
    remember: Callable[[str], Awaitable[object]]


class Transcript(NamedTuple):
    said: list[Said]
    whole: bool = True


class Draft(Protocol):
    """The place in the thread where one request's answer appears."""

    def show(self, pieces: list[str]) -> None:
        """Takes the text so far, in a list that goes on growing."""

    def doing(self, what: str) -> None:
        """Takes what Claude is doing now, such as "Reading ledger.xlsx"."""

    def begin(self, announce: bool) -> None:
        """Starts showing the progress of a slow answer. `announce` if the asker knows nothing yet."""

    async def finish(self, message: Message, key: str) -> str:
        """Puts the message in the thread, once for each key, and returns the id of its last part."""

    async def recover(self, keep: str) -> None:
        """Removes what an earlier run of the request left in the thread, except the message with this key."""

    async def tidy(self, keep: str, posted: str, late: str) -> None:
        """Recovers once the request has ended. `posted` is its card, and `late` what a late replica showed."""

    async def discard(self) -> None: ...

    def close(self) -> None: ...


class Directory(Protocol):
    """Who is who, and who is in a group."""

    async def profile(self, account: str) -> Profile: ...

    async def recent_profile(self, account: str) -> Profile:
        """One that shows within a minute that somebody has left or become a guest, though no event said so."""

    async def everyone(self) -> list[Profile]:
        """Lists the people whom the platform lets the bot see, to find one by name."""

    async def roster(self, principal: str) -> Roster:
        """Lists the members of a `group:` or a `channel:`. One that no longer exists has none."""

    async def deactivated(self, accounts: Collection[str]) -> dict[str, bool]:
        """Says afresh whether each account is deactivated. Those that it cannot tell about are left out."""


class Chat(Protocol):
    """What anybody may ask a platform about its conversations."""

    workspace: str

    @property
    def directory(self) -> Directory:
        """The directory that the platform's accounts are in."""

    async def audience(self, channel: str) -> Audience:
        """Says who can read the channel now."""

    async def transcript(self, channel: str, thread: str) -> Transcript: ...

    async def recent(self, channel: str, most: int) -> list[Said]:
        """The channel's latest messages, in any order, without the replies in their threads."""

    async def is_deleted(self, request: Request) -> bool:
        """Whether its message is gone, where the platform sends no event for that. False if it is not known."""

    def caveats(self, request: Request) -> list[str]:
        """Lists what the platform kept from the bot, for the answer to say."""

    async def download(self, attachment: Attachment, most: int) -> bytes:
        """Fetches a file. Fails with the code TOO_LARGE as soon as it is known to hold over `most` bytes."""


class Sender(Chat, Protocol):
    """What puts things on a platform. Only `bot.runtime.exit` uses it."""

    def draft(
        self, request: Request, remember: Callable[[str], Awaitable[object]], announce: Announce
    ) -> Draft:
        """Makes a request's draft. `remember` stores the id of its message, for `recover` to find."""

    async def post(
        self, channel: str, thread: str, message: Message, key: str, since: Instant | None
    ) -> tuple[str, str]:
        """Posts once for each key, and returns the channel and the message's id.

        `channel` may be an account, for a direct message. `since` is when an earlier try may have begun.
        """

    async def edit(self, channel: str, posted: str, message: Message) -> None: ...

    async def post_private(
        self, channel: str, thread: str, reader: str, message: Message, key: str = ""
    ) -> None:
        """Posts for one reader only. If it cannot, it fails, and never falls back to the channel.

        A message that may be tried again has a `key`. It then shows once, if the platform can edit it.
        """

    async def attach(
        self,
        channel: str,
        thread: str,
        name: str,
        data: bytes,
        key: str,
        envelope: Envelope,
        uploads: Uploads | None = None,
    ) -> None:
        """Puts a file in a thread, once for each key. `channel` may be an account, for a direct message.

        A platform that hands the file over only later has the exit check `envelope` again then.
        """

    async def hint(self, request: Request, message: Message) -> None:
        """Sends the asker a private note, which is dropped if it cannot be sent at once."""


class Chats:
    """The platforms that are connected. Those that are `expected` are set up, and may connect later."""

    def __init__(self, by_platform: Mapping[str, Sender], expected: Collection[str] = ()) -> None:
        self.by_platform, self.expected = dict(by_platform), expected
        # By channel and message: the thread that was read to see whether that reply is for the bot.
        self.just_read: TTLCache[tuple[str, str], Transcript] = TTLCache(JUST_READ_THREADS, JUST_READ_SECONDS)

    def serves(self, id: str) -> bool:
        return _platform(id) in self.by_platform

    def __getitem__(self, id: str) -> Chat:
        return self.sender(id)

    def directory(self, id: str) -> Directory:
        """Returns the directory that holds an account, a group or a workspace's people."""
        return self[id].directory

    def sender(self, id: str) -> Sender:
        if not self.serves(id):
            expected = _platform(id) in self.expected
            raise ChatError(f"{_platform(id)} is not connected", retryable=expected, gone=not expected)
        return self.by_platform[_platform(id)]


def _platform(id: str) -> str:
    return id.removeprefix("group:").removeprefix("channel:").partition(":")[0]
