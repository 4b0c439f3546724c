"""Decides which messages are for the bot though they do not mention it, and which need no answer.

Nothing here stores a message.
"""

import re
import time

from bot.chat.platform import MENTION, ChatError, Chats
from storage import orgs, requests, task_drafts
from storage.database import Transaction
from storage.requests import Request
from storage.writer import AsyncDatabase

MAX_THANKS_LENGTH = 80
MAX_REASON_WORDS = 4
LISTED_WITHIN_SECONDS = 5  # a platform may not show a new message at once

_THANKS = (
    r"thank you|thank u|thanks|thankyou|thx|ty|cheers|much appreciated|merci|gracias|danke|grazie|obrigad[oa]"
    r"|谢谢|ありがとう(?:ございます)?"
)
_THANKS_SIGN = r"[🙏👍]|:(?:pray|\+1|thumbsup):"
# Not "yes" or "no", which may answer what Claude asked.
_BESIDE = (
    r"ok|okay|great|perfect|nice|cool|awesome|got it|many|a lot|so much|very much|again|that helps|for that"
    r"|beaucoup|muchas|schön|loadpath"
)
_BESIDE_SIGN = r"[\s.,!🙂😊\U0001F3FB-\U0001F3FF\ufe0f]|:(?:skin-tone-\d|slightly_smiling_face|blush|smile):"
_SAYS_THANKS = re.compile(rf"\b(?:{_THANKS})\b|{_THANKS_SIGN}", re.IGNORECASE)
_SAYS_NOTHING = re.compile(rf"\b(?:{_BESIDE})\b|{_BESIDE_SIGN}", re.IGNORECASE)
_EVERYONE = re.compile(r"(?<!\w)@(?:here|channel|everyone)\b(?!:\w)")
_STOP = re.compile(
    r"\s*(?:(?:please|no|wait|sorry|oops)[\s,.!]+)*(?:stop|cancel)(?:,?\s+(?:it|that|please|now|stop))*"
    r"(?:[\s.!]*|(?:\s*[,.!;:—–]+|\s+-)\s*(?P<more>\S.*))",
    re.IGNORECASE | re.DOTALL,
)


def is_own_thread(tx: Transaction, channel: str, thread: str, speaker: str) -> bool:
    """Whether the bot has taken up a question or a draft in this thread, and nobody else has asked it anything."""
    asked = [turn.request for turn in requests.thread(tx, channel, thread)]
    taken_up = any(one.salt and (one.node or one.state in ("pending", "waiting")) for one in asked)
    if not asked or any(one.asker != speaker for one in asked):
        return False
    return taken_up or bool(draft_in_thread(tx, asked[-1]))


def draft_in_thread(tx: Transaction, request: Request) -> str:
    """The id of the task type that the asker is drafting in this thread, if any."""
    if not request.org:
        return ""
    owner = orgs.load(tx, request.org).actor(request.asker).id
    drafts = task_drafts.of(tx, request.org, owner, time.time())
    return next(
        (one.id for one in drafts if (one.channel, one.thread) == (request.channel, request.thread)), ""
    )


async def is_alone(
    db: AsyncDatabase, chats: Chats, channel: str, thread: str, speaker: str, message: str
) -> bool:
    """Whether only the speaker and the bot had spoken before `message`, and the speaker has turned to nobody else.

    An unreadable thread does not show that.
    """
    began = time.monotonic()
    try:
        transcript = await chats[channel].transcript(channel, thread)
    except ChatError:
        return False
    own = next((one for one in transcript.said if one.id == message), None)
    if own is None and time.monotonic() - began > LISTED_WITHIN_SECONDS:
        return False  # deleted during a wait for a rate limit
    before = [one for one in transcript.said if (own is None or one.at <= own.at) and not one.is_notice]
    if not transcript.whole or any(one.speaker != speaker for one in before):
        return False
    if calling := [one for one in before if _names_somebody(one.text)]:
        turns = await db.read(lambda tx: requests.thread(tx, channel, thread))
        asked = {turn.request.message for turn in turns}
        if not any(one.id in asked and one.at >= calling[-1].at for one in before):
            return False
    chats.just_read[channel, message] = transcript
    return True


def _names_somebody(text: str) -> bool:
    return bool(_EVERYONE.search(text)) or any(
        not who.startswith("channel:") for who in MENTION.findall(text)
    )


def is_bare_thanks(request: Request) -> bool:
    if request.files or len(request.text) > MAX_THANKS_LENGTH:
        return False
    rest, thanks = _SAYS_THANKS.subn(" ", request.text)
    return bool(thanks) and not _SAYS_NOTHING.sub("", rest)


def answers_a_question(tx: Transaction, request: Request) -> bool:
    """Whether the bot's last words in the thread asked something, so that a 👍 may be a yes."""
    turns = requests.thread(tx, request.channel, request.thread)
    return bool(turns) and "?" in (turns[-1].answer or "").strip().rpartition("\n")[2]


def says_stop(request: Request) -> bool:
    return request.spoken and bool(_STOP.fullmatch(request.text))


def asks_more(request: Request) -> bool:
    """Whether a stop goes on to a new question or file, and not only to a reason such as "wrong file"."""
    more = (found["more"] if (found := _STOP.fullmatch(request.text)) else "") or ""
    return bool(request.files) or len(more.split()) > MAX_REASON_WORDS


def comes_too_late(tx: Transaction, word: Request) -> bool:
    """Whether a stop was meant for an answer that has been given. "Cancel that" may be about what the answer did."""
    found, turns = _STOP.fullmatch(word.text), requests.thread(tx, word.channel, word.thread)
    if not found or found["more"] or word.files or "cancel" in word.text.casefold() or not turns:
        return False
    return turns[-1].request.spoken and turns[-1].answer is not None and not answers_a_question(tx, word)


def stops_own_question(tx: Transaction, channel: str, thread: str, speaker: str, text: str) -> bool:
    """Whether a reply stops its writer's unanswered question. That needs no mention, whoever else has spoken."""
    asked = (turn.request for turn in requests.thread(tx, channel, thread))
    return bool(_STOP.fullmatch(text)) and any(
        one.asker == speaker and one.state in ("pending", "paused") for one in asked
    )


async def is_for_the_bot(
    db: AsyncDatabase, chats: Chats, place: tuple[str, str, str], text: str, message: str = ""
) -> bool:
    """Whether a reply that mentions nobody is meant for the bot. `place` is its channel, thread and writer."""
    is_stop = bool(_STOP.fullmatch(text))
    if is_stop and await db.read(lambda tx: stops_own_question(tx, *place, text)):
        return True
    return await db.read(lambda tx: is_own_thread(tx, *place)) and await is_alone(db, chats, *place, message)


def to_stop(tx: Transaction, word: Request) -> list[Request]:
    """The asker's unanswered questions in the thread where they said stop or, outside one, in the channel."""
    if word.in_thread:
        found = [turn.request for turn in requests.thread(tx, word.channel, word.thread)]
    else:
        found = [one for one in requests.unfinished(tx) if one.channel == word.channel]
    theirs = (one for one in found if one.asker == word.asker and one.message != word.message)
    return [one for one in theirs if one.state in ("pending", "paused")]
