"""Reads a whole Teams message, as the Connector delivers it or as Graph shows it."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from bot.chat import markup
from bot.chat.markup import Content, quoted
from bot.json_object import Json
from bot.teams import text
from bot.teams.activity import Activity, is_bot
from bot.teams.cards import THUMBNAIL, read_card
from bot.teams.files import FILE_INFO, attached
from storage.quotes import PREVIEW, SUBJECT, message_from, not_read, unmarked
from storage.requests import Attachment

_PASTED = re.compile(r"""<img\b[^<>]*?\bsrc="[^"]*/hostedContents/([\w=%\-]+)/\$value""")


def from_activity(activity: Activity, meanings: Iterable[tuple[str, str]]) -> Content:
    """Reads a delivered message. `meanings` pairs the markup of each mention with whom it stands for."""
    enclosures, files = activity.attachments or [], attached(activity)
    html = next((str(each.content or "") for each in enclosures if each.content_type == "text/html"), "")
    pictures = sum(each.content_type.startswith("image/") for each in enclosures)
    body = text.from_activity(activity.text or "", html, text.Mentions(meanings), pictures)
    replies = (entity.quoted_reply for entity in activity.entities or () if entity.quoted_reply)
    said = markup.together(
        [text.reply_to(r.sender_name, r.preview, r.message_id, is_bot(r.sender_id or "")) for r in replies]
    )
    parts = [Content(body.words, markup.not_repeated(body.quotes, said.quotes), files, body.origins), said]
    fetched = {file.address for file in files}
    for each in enclosures:
        if each.content_type.startswith("image/") and each.content_url not in fetched:
            parts.append(text.PICTURE)
        elif each.content_type not in ("text/html", FILE_INFO) and each.content_url not in fetched:
            parts.append(_enclosed(each.content_type, each.content, each.name, body.text))
    return markup.together(parts)


def from_graph(message: Json, app: str, channel: str = "", thread: str = "") -> Content:
    """Reads a message from Graph. A file's id begins with its channel, to which the download is confined."""
    body, id = message.get("body") or {}, message.get("id")
    html = str(body.get("content") or "")
    path = f"messages/{thread}" + (f"/replies/{id}" if id != thread else "")
    pasted = [
        Attachment(f"{channel} {picture}", f"image-{number}.png", f"{path}/hostedContents/{picture}/$value")
        for number, picture in enumerate(_PASTED.findall(html), 1)
    ]
    if body.get("contentType") == "html":
        meanings = [(m.get("mentionText") or "", _meaning(m, app)) for m in message.get("mentions") or ()]
        words = text.from_html(html, text.Mentions(meanings), len(pasted))
    else:
        words = Content(unmarked(html))
    parts = [words]
    for each in message.get("attachments") or ():
        kind, name = each.get("contentType") or "", each.get("name")
        if kind == "reference":
            file = Attachment(
                f"{channel} {each.get('id')}", name or "a file", each.get("contentUrl") or "", editable=True
            )
            parts.append(Content("", files=(file,)))
        else:
            parts.append(_enclosed(kind, each.get("content"), name, words.text))
    if subject := message.get("subject"):
        parts.append(quoted(SUBJECT, unmarked(subject)))
    return markup.together([*parts, Content("", files=tuple(pasted))])


def from_shortcut(message: Json, app: str) -> Content:
    """Reads the message that a shortcut was used on. Of the bot's own, the note and buttons are left out."""
    sender = (message.get("from") or {}).get("application") or {}
    if str(sender.get("id")).removeprefix("28:") == app:
        for each in message.get("attachments") or ():
            if body := _fields(each.get("content")).get("body"):
                said = [part for part in body if not _is_trimming(part)]
                return Content(read_card(each.get("contentType") or "", {"body": said}))
    return from_graph(message, app)


def _is_trimming(part: Json) -> bool:
    runs = part.get("inlines") or [{}]
    is_note = all(isinstance(run, dict) and run.get("isSubtle") and run.get("size") for run in runs)
    return is_note or part.get("type") == "ActionSet"


def completed(delivered: Content, shown: Content) -> Content:
    """Adds what only Graph shows of a channel's message: its files, its cards and the pictures to fetch."""
    quotes = markup.not_repeated(delivered.quotes, (*shown.quotes, *text.PICTURE.quotes))
    return Content(delivered.words, (*quotes, *shown.quotes), shown.files, delivered.origins + shown.origins)


def _fields(content: Any) -> Json:
    """Returns an attachment's content as a dict. Graph gives it as JSON in a string."""
    if isinstance(content, str):
        with suppress(ValueError, RecursionError):
            content = json.loads(content)
    return content if isinstance(content, dict) else {}


def _enclosed(kind: str, content: Any, name: str | None, message: str) -> Content:
    """Reads a quoted reply, a forward or a card as a quote. A card is one too, since it can be a link's preview."""
    fields = _fields(content)
    if kind == "messageReference":
        author, bot = _author(fields.get("messageSender") or {})
        return text.reply_to(author, fields.get("messagePreview"), fields.get("messageId"), bot)
    if kind == "forwardedMessageReference":
        html = fields.get("originalMessageContent") or ""
        gap = not_read("part of a forwarded message") if not html or "<attachment" in html else ""
        author, bot = _author(fields.get("originalMessageSender") or {})
        source = message_from(author, _instant(fields.get("originalSentDateTime")), bot)
        origin = f"teams:{fields.get('originalConversationId')}", str(fields.get("originalMessageId")), bot
        return quoted(source, text.from_html(html, text.Mentions(()), 0).text + gap)._replace(
            origins=(origin,)
        )
    if kind == THUMBNAIL:  # the preview of a web page comes as one, and the page chooses its words
        tap = fields.get("tap")
        address = str(tap.get("value") or "").removesuffix("/") if isinstance(tap, dict) else ""
        return (
            Content("")
            if "://" in address and address in message
            else quoted(PREVIEW, read_card(kind, fields))
        )
    return quoted(name or "a card", read_card(kind, fields))


def _author(sender: Json) -> tuple[str | None, bool]:
    """Returns the sender's name, and whether they are a bot."""
    who = sender.get("user") or sender.get("application") or {}
    id = who.get("id") or ""
    name = who.get("displayName") or (f"@teams:{id.lower()}" if id else None)
    return name, bool(sender.get("application")) or is_bot(id)


def _instant(written: object) -> float | None:
    try:
        return max(datetime.fromisoformat(str(written)).timestamp(), 0)
    except ValueError:
        return None


def _meaning(mention: Json, app: str) -> str:
    who = mention.get("mentioned") or {}
    if user := who.get("user"):
        return f"@teams:{user['id'].lower()}"
    return markup.BOT if (who.get("application") or {}).get("id") == app else ""
