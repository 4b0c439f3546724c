"""The thread as Claude sees it: what people said, by name, with each earlier answer after its question."""

import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from bot.chat.mention_names import name_of, with_names
from bot.chat.platform import MENTION, Chat, ChatError, Said, Transcript, remembered
from bot.command_text import without_secret
from bot.commands.answers.reasons import reason_lines
from bot.messages import counted, listed
from bot.prompt.builder import HANDED_IN, Line
from bot.prompt.setting import roles_of
from bot.requests import thread_changes
from bot.requests.attachment_versions import sent_again, versions_of, with_last_copies
from bot.requests.earlier_values import with_values
from bot.requests.other_projects import left_behind
from bot.requests.thread_changes import BEFORE_MESSAGE, Gap
from bot.tool_calls.attachments import Versions
from storage import attachment_names, channel_history
from storage.attachment_names import ATTACHED, Sent
from storage.database import Transaction
from storage.quotes import in_zone, own_words, unread
from storage.records import erased
from storage.requests import Attachment, Request, Turn, heading, heading_id
from storage.writer import AsyncDatabase
from tree.org import Org
from tree.times import Instant, minute_of

MAX_CHARACTERS = 300_000
# Dropping in large steps keeps the start of the prompt, and so its cache entry, the same for many turns.
DROP_STEP = 20
LEFT_OUT = (
    "Messages are left out here: they may be about another project, or were erased. "
    "Say so if your answer depends on having them all."
)


class History(NamedTuple):
    lines: list[Line]
    caveats: list[str]
    attachments: dict[str, Attachment]  # by path, oldest first
    sources: list[
        tuple[str, str]
    ]  # by id, the own words of each message that the platform holds, and any heading
    speakers: set[str]
    versions: dict[str, Versions]  # of each attachment, by its path
    sent_at: dict[str, Instant]  # when each was last attached


async def history(
    chat: Chat, db: AsyncDatabase, org: Org, request: Request, turns: list[Turn], read: Transcript | None
) -> History:
    """`read` is the thread's transcript, if the caller has just read it."""
    earlier = _before(request, turns)
    transcript = read or await read_thread(chat, request, turns)
    said = said_before(request, transcript.said)
    apart, gone = await left_out(db, org, request, said, turns)
    commands = {t.request.message for t in earlier if not t.request.salt and not t.request.node}
    unplaced = [one.at for one in said if one.id in apart and one.id not in gone]
    earlier = [turn for turn in earlier if turn.request.salt]
    earlier = [turn for turn in earlier if turn.request.node == request.node or turn.request.revises]
    gaps = await _stored_gaps(db, org, request, earlier, Transcript(said, transcript.whole))
    omitted = (apart | gone) - commands
    gaps += [Gap(one.at, BEFORE_MESSAGE, LEFT_OUT) for one in said if one.id in omitted]
    said = [one for one in said if one.id not in apart and one.id not in gone]
    gaps += thread_changes.without_question(earlier, said)
    gaps += thread_changes.pointing_elsewhere(org, request, said)
    unseen_by_bot = [] if request.unposted else chat.caveats(request)
    gaps += [Gap(request.at, BEFORE_MESSAGE, text, text) for text in unseen_by_bot]
    attachments = await _by_path(db, request, said)
    reasons: list[Line] = []
    if any(turn.handed_in for turn in earlier):
        earlier = await db.read(partial(with_values, org=org.key, turns=earlier))
        reasons = await db.read(lambda tx: reason_lines(tx, org, request, earlier, turns, time.time()))
    by_id = {turn.request.id: turn for turn in (*turns, *earlier)}
    paths = {file.id: path for path, file in attachments.items()}
    versions: dict[str, Versions] = {}
    if any(one.files for one in said):
        versions = await db.read(lambda tx: versions_of(tx, request, earlier, said, paths))
    placed, of_files = with_last_copies(said, request, earlier, paths)
    gaps_and_files = [*gaps, *of_files, *sent_again(placed, request, paths)]
    lines = _weave(placed, earlier, reasons, gaps_and_files, by_id, paths)
    lines, dropped = _fit([*lines, _line(request, by_id, paths)])
    caveats = [*dict.fromkeys(gap.caveat for gap in gaps if gap.caveat), *_unread(lines)]
    if unplaced:
        times = listed(list(dict.fromkeys(minute_of(at, org.timezone) for at in unplaced)), most=3)
        caveats.append(
            f"Claude did not see {counted(len(unplaced), 'earlier message')} that I could not place in this "
            f"project (sent at {times}). I leave out what may name another project, the talk after it, "
            f"and unanswered questions. Send again anything that is for {request.node}."
        )
    if unseen := len(gone - commands):
        caveats.append(
            f"Claude did not see {counted(unseen, 'earlier message')}, erased or past the retention period."
        )
    if dropped:
        caveats.append(f"This thread is long, so Claude did not see {counted(dropped, 'earlier message')}.")
    if not transcript.whole:
        caveats.append("I could not read all of this thread, so Claude may have missed part of it.")
        lines.insert(-1, Line("gap", "Some messages of this thread could not be read."))
    sources = [(one.id, own_words(one.text)) for one in said]
    if request.spoken:
        sources.append((request.message, request.words))
    if request.channel.startswith(
        "teams:"
    ):  # in Slack only a link's preview adds a file, and nothing has a subject
        sources += [(heading_id(one.id), heading(one.text, one.files)) for one in said]
        if request.spoken:
            sources.append((heading_id(request.message), heading(request.text, request.attachments)))
    speakers = {line.speaker for line in lines}
    roles = {who: roles_of(org, who, org.nodes[request.node], time.time()) for who in speakers if who}
    lines = [line._replace(role=roles.get(line.speaker, "")) for line in lines]
    lines = await with_speakers_named(chat, org, lines)
    sent_at = {paths[file.id]: one.at for one in said for file in one.files}
    sent_at |= {paths[file.id]: request.at for file in request.attachments}
    return History(lines, caveats, attachments, sources, speakers, versions, sent_at)


async def _by_path(db: AsyncDatabase, request: Request, said: list[Said]) -> dict[str, Attachment]:
    """The files of these messages and of the request, in the order in which each was last attached."""
    sent = [Sent(file, one.id, one.speaker, request.id) for one in said for file in one.files]
    sent += attachment_names.sent_with(request)
    if not sent:
        return {}
    place = request.channel, request.thread
    named = await db.read(lambda tx: attachment_names.known(tx, *place, sent))
    named = named or await db.write(lambda tx: attachment_names.give(tx, *place, sent))
    last = {one.file.id: at for at, one in enumerate(sent)}
    return {named[sent[at].file.id].path: sent[at].file for at in sorted(last.values())}


async def _stored_gaps(
    db: AsyncDatabase, org: Org, request: Request, earlier: list[Turn], thread: Transcript
) -> list[Gap]:
    if not earlier and (not request.movable or request.channel in org.bindings):
        return []
    return await db.read(
        lambda tx: [
            *thread_changes.changed_since(tx, org, earlier, thread.said, thread.whole),
            *thread_changes.files_opened(tx, org, request, earlier),
            *thread_changes.other_conversations(tx, org, request, earlier),
        ]
    )


def said_before(request: Request, said: list[Said]) -> list[Said]:
    """The messages before the request, in order, and with no secret."""
    return [
        one._replace(text=without_secret(one.text))
        for one in sorted(said, key=lambda one: one.at)
        if one.at < request.at and one.id != request.message
    ]


async def left_out(
    db: AsyncDatabase, org: Org, request: Request, said: list[Said], turns: list[Turn]
) -> tuple[set[str], set[str]]:
    """The ids of the messages that Claude may not see: those that may be another project's, and the erased."""
    if not said:
        return set(), set()
    earlier = _before(request, turns)
    channels = {request.channel, *(channel for one in said for channel, _, _ in one.origins)}
    gone, homes = await db.read(
        lambda tx: (erased_among(tx, org, request, turns, said), channel_history.load(tx, org.key, channels))
    )
    apart = {one.id for one in left_behind(org, request, said, earlier)}
    routed = {turn.request.message for turn in earlier if turn.request.node == request.node}
    apart |= {one.id for one in said if one.id not in routed and _is_anothers(org, request, homes, one)}
    return apart, gone


def erased_among(
    tx: Transaction, org: Org, request: Request, turns: list[Turn], said: list[Said]
) -> set[str]:
    """The ids of the messages that were erased, and of those that quote one."""
    ended = erased.load(tx, org, request, turns, {one.speaker for one in said}, time.time())
    gone = {one.id for one in said if ended.covers(one.id, one.at, one.speaker)}
    return gone | {one.id for one in said if any(message in gone for _, message, _ in one.origins)}


def _is_anothers(org: Org, request: Request, homes: channel_history.ChannelHomes, one: Said) -> bool:
    """Whether it, or what it quotes, was said in a channel that was then another project's."""
    keys = {homes.at(request.channel, one.at)}
    for channel, message, _ in one.origins:
        keys |= homes.of_message(channel or request.channel, message)
    return any(org.nodes[key].kind == "project" for key in keys - {"", request.node})


def _before(request: Request, turns: list[Turn]) -> list[Turn]:
    return [turn for turn in turns if turn.request.id != request.id and turn.request.at <= request.at]


async def read_thread(chat: Chat, request: Request, turns: list[Turn]) -> Transcript:
    earlier = _before(request, turns)
    if not request.in_thread or request.unposted:
        return Transcript([])
    try:
        transcript = await chat.transcript(request.channel, request.thread)
    except ChatError:
        transcript = Transcript([], whole=False)
    if transcript.whole:
        if not request.direct:
            return transcript
        # Replies to the menu that were typed in the main box are not in the platform's thread.
        chosen = next((turn.request.at for turn in earlier if turn.answer), request.at)
        earlier = [t for t in earlier if t.request.in_thread and t.request.salt and t.request.at <= chosen]
    have = {one.id for one in transcript.said}
    kept = [one for one in remembered(earlier) if one.id not in have]
    return Transcript([*transcript.said, *kept], transcript.whole)


def _unread(lines: list[Line]) -> list[str]:
    """Names what the platform's reader could not make out, in the question and in the messages before it."""
    earlier = [what for line in lines[:-1] if line.kind == "message" for what in unread(line.text)]
    places = {"In the question": unread(lines[-1].text), "Earlier in the thread": earlier[::-1]}
    return [
        f"{place}, Claude could not read {listed([_tally(*each) for each in Counter(parts).items()])}."
        for place, parts in places.items()
        if parts
    ]


def _tally(what: str, count: int) -> str:
    return f"{what} (×{count})" if count > 1 else what


def _weave(
    said: list[Said],
    earlier: list[Turn],
    reasons: list[Line],
    gaps: list[Gap],
    by_id: dict[str, Turn],
    paths: dict[str, str],
) -> list[Line]:
    """Puts messages, answers, reviewers' reasons and gaps in order.

    An answer is placed by its question's time, not its own, so that later turns never reorder it.
    """
    placed = [(one.at, 0, _message(one.text, one.speaker, one.at, one.files, paths)) for one in said]
    for turn in earlier:
        if not turn.request.spoken:
            placed.append((turn.request.at, 0, _line(turn.request, by_id, paths)))
        if turn.answer and thread_changes.is_shown(turn):
            text = f"{HANDED_IN}\n{turn.answer}" if turn.handed_in else turn.answer
            placed.append((turn.request.at, 2, Line("answer", text)))
    placed += [(line.at, 0, line) for line in reasons]
    placed += [(gap.at, gap.place, Line("gap", gap.text, opened=gap.opened)) for gap in gaps]
    lines: list[Line] = []
    for _, _, line in sorted(placed, key=lambda entry: entry[:2]):
        if line.kind != "gap" or lines[-1:] != [line]:
            lines.append(line)
    return lines


def _line(request: Request, by_id: dict[str, Turn], paths: dict[str, str]) -> Line:
    if request.revises and (returned := by_id.get(request.revises)):
        return Line("review", request.text, returned.reviewer, request.at, (returned.answer or "")[:200])
    return _message(request.text, request.asker, request.at, request.attachments, paths)


def _message(text: str, speaker: str, at: float, files: Sequence[Attachment], paths: dict[str, str]) -> Line:
    own = tuple(paths.get(file.id, ATTACHED + file.name) for file in files)
    text = "\n".join([text, *(f"(attached: {path.removeprefix(ATTACHED)})" for path in own)])
    return Line("message", text, speaker, at, files=own)


def _fit(lines: list[Line]) -> tuple[list[Line], int]:
    """Keeps the first message, which sets the subject, and as many of the latest as fit."""
    if lines[0].kind == "gap":
        rest, dropped = _fit(lines[1:])
        return [lines[0], *rest], dropped
    excess = sum(len(line.text) for line in lines) - MAX_CHARACTERS
    dropped = 0
    while excess > 0 and dropped < len(lines) - 2:
        dropped += 1
        excess -= len(lines[dropped].text)
    if not dropped:
        return lines, 0
    if (stepped := -(-dropped // DROP_STEP) * DROP_STEP) < len(lines) // 2:
        dropped = stepped
    gap = Line("gap", f"{counted(dropped, 'message')} left out here, for length.")
    return [lines[0], gap, *lines[1 + dropped :]], dropped


async def with_speakers_named(chat: Chat, org: Org, lines: list[Line]) -> list[Line]:
    asked = [line for line in lines if line.kind != "answer"]
    accounts = {line.speaker for line in asked} | {
        who for line in asked for who in MENTION.findall(line.text)
    }
    names = {account: await name_of(chat, org, account) for account in accounts}
    return [
        line._replace(speaker=names[line.speaker], text=with_names(in_zone(line.text, org.timezone), names))
        if line.kind != "answer"
        else line
        for line in lines
    ]
