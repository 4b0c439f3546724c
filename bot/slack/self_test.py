"""The running bot's part in `doctor --live`: it answers the test's button, and stores how that went."""

import time

import aiohttp

from bot.json_object import Json
from bot.messages import Message
from bot.slack import render
from bot.slack.response_url import Responder
from storage import key_values, refused_features
from storage.database import Transaction
from storage.writer import AsyncDatabase

ACTION = "self-test"
WAITING, MARKDOWN, PLAIN, FAILED = "waiting", "markdown", "plain", "failed"
REPLY = "**It works.** Only you see this.\n\n| Test | Result |\n|---|---|\n| A table | Shown |"
KEPT_SECONDS = 60


def button(label: str, test: str) -> Json:
    text = {"type": "plain_text", "text": label}
    element = {"type": "button", "action_id": ACTION, "text": text, "value": test or "none"}
    return {"type": "actions", "elements": [element]}


async def expect(db: AsyncDatabase, test: str, seconds: float) -> None:
    await db.write(lambda tx: key_values.put(tx, f"{ACTION} {test}", WAITING, time.time() + seconds))


async def answer_click(responder: Responder, body: Json) -> None:
    """Replies to the test's button while a test waits for it. The reply is fixed text, so it needs no rights."""
    db, test = responder.db, body["actions"][0]["value"]
    if await _state(db, test) != WAITING:
        return
    thread = (body.get("message") or {}).get("thread_ts")
    options = {"replace_original": False} | ({"thread_ts": thread} if thread else {})
    page = render.pages(Message(markdown=REPLY))[0]
    try:
        how = MARKDOWN if await responder.try_markdown(body["response_url"], page, options) else PLAIN
    except (aiohttp.ClientError, TimeoutError):
        how = FAILED

    def record(tx: Transaction) -> None:
        key_values.put(tx, f"{ACTION} {test}", how, time.time() + KEPT_SECONDS)
        if how == MARKDOWN:
            refused_features.switch_on(tx, responder.feature)

    await db.write(record)


async def result(db: AsyncDatabase, test: str) -> str:
    """Returns how the reply to the click went, or nothing until there has been one."""
    state = await _state(db, test)
    return "" if state == WAITING else state


async def _state(db: AsyncDatabase, test: str) -> str:
    return await db.read(lambda tx: key_values.get(tx, f"{ACTION} {test}", time.time()))
