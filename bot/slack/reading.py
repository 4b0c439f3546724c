"""Reads a whole Slack message: its text and blocks, its tables, what it forwards, and its files."""

import re
from collections.abc import Iterator

from bot.chat import markup
from bot.chat.markup import Content, quoted
from bot.json_object import Json
from bot.slack.blocks import Blocks
from storage.quotes import message_from, not_read, unmarked
from storage.requests import Attachment

CANVAS, EMAIL, TRANSCRIPT = "canvas", "email", "transcript"
NO_PREVIEW = "[no preview available]"

_PERMALINK = re.compile(r"slack(?:-gov)?\.com/archives/\w+/p(\d{16})")
_SHARED = ("is_share", "is_msg_unfurl", "is_reply_unfurl")
_UNREADABLE = {"image_url": "a picture", "video_html": "a video", "list_record": "a list", "list": "a list"}


class Reader:
    def __init__(self, bot_user: str) -> None:
        self.blocks = Blocks(bot_user)

    def read(self, message: Json) -> Content:
        content = self._content(message)
        shown = {link for each in _attachments(message) for link in _links(each)}
        if set(_PERMALINK.findall(content.words)) - shown:
            linked = quoted("a link to a message", not_read("a linked Slack message (forward it instead)"))
            return markup.together([content, linked])
        return content

    def _content(self, message: Json) -> Content:
        parts = [
            Content(self._body(message)),
            *map(_file, message.get("files") or ()),
            *map(self._attached, _attachments(message)),
        ]
        return markup.together(parts)

    def _attached(self, attachment: Json) -> Content:
        if any(attachment.get(flag) for flag in _SHARED):
            shared = self._content(_original(attachment))
            text = shared.text if shared.text or shared.files else self._fallback(attachment)
            origins = shared.origins
            if channel := attachment.get("channel_id"):
                origins += ((f"slack:{channel}", str(attachment.get("ts")), self._by_a_bot(attachment)),)
            return quoted(self._source(attachment), text)._replace(files=shared.files, origins=origins)
        if attachment.get("is_app_unfurl") or attachment.get("app_unfurl_url"):
            part = quoted("an app's preview of a link", self._attachment(attachment))
        else:
            part = Content("" if _is_web_preview(attachment) else self._attachment(attachment))
        return markup.together([part, *map(_file, attachment.get("files") or ())])

    def _source(self, share: Json) -> str:
        id = share.get("author_id") or ""
        author = share.get("author_name") or share.get("author_subname") or (id and f"@slack:{id}")
        sent = re.fullmatch(r"[0-9]{10}(?:\.[0-9]+)?", str(share.get("ts")))
        return message_from(author, float(sent[0]) if sent else None, self._by_a_bot(share))

    def _by_a_bot(self, share: Json) -> bool:
        id = share.get("author_id") or ""
        return id == self.blocks.bot_user or id.startswith("B") or bool(share.get("bot_id"))

    def _body(self, message: Json) -> str:
        """Reads the blocks, and `text` if it adds to them. A person's repeats them, but an app's is a headline."""
        blocks, headline = message.get("blocks") or [], self.blocks.read(message.get("text"))
        parts = [self.blocks.read(block) for block in blocks]
        typed = not message.get("bot_id") and any(block.get("type") == "rich_text" for block in blocks)
        if not typed and not (parts and _letters(headline) in _letters("".join(parts))):
            parts.insert(0, headline)
        return markup.lines([*map(markup.unaddressed, parts[:1]), *parts[1:]])

    def _attachment(self, attachment: Json) -> str:
        """Reads a legacy attachment. A pasted table comes as one, and so does much of what apps post."""
        read = self.blocks.read
        fields = (
            ": ".join(filter(None, (read(field.get("title")), read(str(field.get("value", ""))))))
            for field in attachment.get("fields") or ()
        )
        text = markup.lines(
            (
                read(attachment.get("pretext")),
                read(attachment.get("author_name")),
                markup.link(read(attachment.get("title")), attachment.get("title_link") or ""),
                read(attachment.get("text")),
                *fields,
                read(attachment.get("blocks")),
                read(attachment.get("actions")),
                *(not_read(what) for name, what in _UNREADABLE.items() if attachment.get(name)),
                read(attachment.get("footer")),
            )
        )
        return text if text or attachment.get("files") else self._fallback(attachment)

    def _fallback(self, attachment: Json) -> str:
        summary = self.blocks.read(attachment.get("fallback")).replace(NO_PREVIEW, "")
        return summary + not_read("an attachment that Slack does not show to apps")


def files_of(message: Json) -> Iterator[Json]:
    """Yields a message's own files, and those of what it forwards."""
    yield from message.get("files") or ()
    for attachment in _attachments(message):
        yield from files_of(attachment)
        for each in attachment.get("message_blocks") or ():
            yield from files_of(each.get("message") or {})


def transcript_of(file: Json) -> str | None:
    """Returns a clip's whole transcript, if the file's description holds it."""
    transcription = file.get("transcription") or {}
    preview = transcription.get("preview") or {}
    whole = transcription.get("status") == "complete" and not preview.get("has_more")
    return preview.get("content") if whole else None


def address_of(file: Json) -> str:
    return str(file.get("url_private_download") or file.get("url_private") or "")


def _file(file: Json) -> Content:
    """Reads a file with its title and description, if they differ from its name, since people see those."""
    name = file.get("name") or file.get("title") or "a file"
    labels = {"title": file.get("title"), "description": file.get("alt_txt")}
    parts = [
        quoted(f"the {what} of {name}", unmarked(text))
        for what, text in labels.items()
        if text and text not in (name, name.rpartition(".")[0])
    ]
    return markup.together([*parts, _file_itself(file, name)])


def _file_itself(file: Json, name: str) -> Content:
    if file.get("mode") in ("tombstone", "hidden_by_limit") or file.get("file_access") == "check_file_info":
        return quoted(name, not_read(f"{name} (deleted, or hidden from me by Slack)"))
    if file.get("is_external") or file.get("mode") == "external":
        return quoted(
            name, not_read(f"{name}, which is kept outside Slack (download it and attach the copy)")
        )
    if file.get("filetype") == "list":
        return quoted(name, not_read(f"the list {file.get('title') or name} (export it as CSV)"))
    if file.get("filetype") == "email":
        return _email(file, name)
    if file.get("filetype") in ("quip", "canvas"):
        return Content(
            "", files=(Attachment(file["id"], f"{name}.md", address_of(file), CANVAS, editable=True),)
        )
    if (file.get("transcription") or {}).get("status") in ("complete", "processing"):
        return _clip(file, name)
    editable = bool(file.get("editable")) or file.get("mode") == "snippet"
    return Content("", files=(Attachment(file["id"], name, address_of(file), editable=editable),))


def _clip(file: Json, name: str) -> Content:
    """Quotes a clip's transcript. A long one, or one that is not ready, is fetched later as a file."""
    start = ((file["transcription"].get("preview") or {}).get("content") or "").strip()
    text = unmarked(start) + not_read(
        f"the sound of {name} (it has only Slack's transcript, so check any numbers)"
    )
    if transcript_of(file):
        return quoted(f"Slack's transcript of {name}", text)
    rest = Attachment(file["id"], f"{name} transcript.txt", kind=TRANSCRIPT)
    return quoted(f"the start of Slack's transcript of {name}", text)._replace(files=(rest,))


def _email(file: Json, name: str) -> Content:
    """Quotes an email. An HTML body becomes a file, since Slack's plain text has 103 for 10³, and no columns."""
    headers = {
        "Date": (file.get("headers") or {}).get("date"),
        "To": _people(file.get("to")),
        "Cc": _people(file.get("cc")),
        "Subject": file.get("subject"),
    }
    words = [f"{header}: {value}" for header, value in headers.items() if value]
    gaps = [not_read(f"{each.get('filename')}, in an email") for each in file.get("attachments") or ()]
    files: tuple[Attachment, ...] = ()
    if file.get("mimetype") == "text/html":
        files = (Attachment(file["id"], f"{name}.html", kind=EMAIL),)
        words.append(f"Its text is the attached {name}.html.")
    elif file.get("plain_text"):
        words.append(file["plain_text"])
    else:
        files = (Attachment(file["id"], name, address_of(file)),)
    text = markup.lines((unmarked(markup.lines(words)), *gaps))
    return quoted(f"an email from {_people(file.get('from')) or 'an unknown sender'}", text)._replace(
        files=files
    )


def _people(addresses: list[Json] | None) -> str:
    return ", ".join(each.get("original") or each.get("address") or "" for each in addresses or ())


def _attachments(message: Json) -> list[Json]:
    return message.get("attachments") or []


def _original(share: Json) -> Json:
    """Rebuilds the message that was forwarded or linked. Slack repeats some of its fields on the share itself."""
    inner = [each.get("message") or {} for each in share.get("message_blocks") or ()]
    blocks = [block for message in inner for block in message.get("blocks") or ()]
    return {
        "text": share.get("text"),
        "bot_id": share.get("bot_id"),
        "blocks": blocks + [block for block in share.get("blocks") or () if block not in blocks],
        "files": share.get("files") or [file for message in inner for file in message.get("files") or ()],
        "attachments": [
            *(each for message in (share, *inner) for each in _attachments(message)),
            *([{"fields": share["fields"]}] if share.get("fields") else []),
        ],
    }


def _links(attachment: Json) -> list[str]:
    return _PERMALINK.findall(f"{attachment.get('from_url')} {attachment.get('original_url')}")


def _is_web_preview(attachment: Json) -> bool:
    """Whether it is a web page's preview. Those are dropped, since the page chooses their words."""
    return bool(attachment.get("from_url") or attachment.get("original_url"))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
