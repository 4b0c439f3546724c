"""The Web API methods that post, change, stream and delete messages."""

import re

from tests.fakes.slack import text
from tests.fakes.slack.blocks import MARKDOWN_CHARACTERS, accept_chunks, accept_message_blocks
from tests.fakes.slack.errors import Refused, require
from tests.fakes.slack.objects import BOT_USER, Stream

POST_CHARACTERS = 40_000
UPDATE_CHARACTERS = 4_000


def post_message(slack, args):
    fields = content(slack, args)
    channel = writable(slack, args)
    message = slack.draft(channel, thread_of(channel, args), **fields)
    publish(slack, message, unfurls=may_unfurl(args))
    return {"channel": channel.id, "ts": message.ts, "message": slack.wire(message)}


def post_ephemeral(slack, args):
    fields = content(slack, args)
    channel = writable(slack, args)
    if args["user"] not in channel.members:
        raise Refused("user_not_in_channel")
    message = slack.draft(channel, args.get("thread_ts"), only_for=args["user"], **fields)
    # A thread without replies has no pane in which the message could appear.
    if not message.thread or channel.thread(message.thread):
        whisper(slack, message)
    return {"message_ts": message.ts}


def update(slack, args):
    fields = content(slack, args, UPDATE_CHARACTERS)
    message = _own(slack, args, "cant_update_message")
    if message.streaming:
        raise Refused("streaming_state_conflict")
    rewrite(slack, message, fields)
    return {
        "channel": message.channel,
        "ts": message.ts,
        "text": message.text,
        "message": slack.wire(message),
    }


def delete(slack, args):
    message = _own(slack, args, "cant_delete_message")
    message.deleted, message.stream = True, None
    slack.echo(message, subtype="message_deleted", deleted_ts=message.ts)
    return {"channel": message.channel, "ts": message.ts}


def start_stream(slack, args):
    channel = writable(slack, args)
    if not channel.is_im:
        for name in ("recipient_user_id", "recipient_team_id"):
            require(args.get(name), f"missing_{name}", "needed outside a direct message")
    display = args.get("task_display_mode", "timeline")
    require(display in ("timeline", "plan"), "invalid_arguments", f"task_display_mode {display}")
    message = slack.draft(channel, thread_of(channel, args), stream=Stream(lambda: slack.stream_lifetime))
    _extend(message, args)
    publish(slack, message, unfurls=True)
    return {"channel": channel.id, "ts": message.ts}


def append_stream(slack, args):
    require(args.get("markdown_text") or args.get("chunks"), "no_text", "nothing to append")
    message = _streaming(slack, args)
    _extend(message, args)
    _notice(slack, message, unfurls=True)
    return {"channel": message.channel, "ts": message.ts}


def stop_stream(slack, args):
    metadata = _metadata(slack, args)
    message = _streaming(slack, args)
    _extend(message, args)
    message.stream, message.metadata = None, metadata
    _notice(slack, message, unfurls=True)
    slack.echo(message, subtype="message_changed", message=slack.wire(message))
    return {"channel": message.channel, "ts": message.ts, "message": slack.wire(message)}


def content(slack, args, most=POST_CHARACTERS):
    """The checked text, blocks and metadata of a post."""
    words, blocks = args.get("text", ""), args.get("blocks", [])
    if "markdown_text" in args:
        require(not words and not blocks, "markdown_text_conflict", "sent with text or blocks")
        require(len(args["markdown_text"]) <= MARKDOWN_CHARACTERS, "msg_too_long", "markdown_text")
        blocks = [{"type": "markdown", "text": args["markdown_text"]}] if args["markdown_text"] else []
    require(isinstance(words, str), "invalid_arguments", "text must be a string")
    require(words.strip() or blocks, "no_text", "neither text nor blocks")
    require(len(words) <= most, "msg_too_long", f"text has {len(words)} characters, over {most}")
    return {"text": words, "blocks": accept_message_blocks(blocks), "metadata": _metadata(slack, args)}


def may_unfurl(args):
    return args.get("unfurl_links", True) or args.get("unfurl_media", True)


def publish(slack, message, unfurls):
    slack.store(message)
    _notice(slack, message, unfurls)
    slack.echo(message)


def whisper(slack, message):
    slack.seen_alone[message.only_for].append(message)
    _notice(slack, message, unfurls=False)


def rewrite(slack, message, fields):
    message.text = fields["text"] or message.text
    message.blocks = fields["blocks"]
    message.metadata = fields["metadata"] or message.metadata
    message.stream, message.tasks = None, {}
    _notice(slack, message, unfurls=not message.ephemeral)
    if not message.ephemeral:
        slack.echo(message, subtype="message_changed", message=slack.wire(message))


def _notice(slack, message, unfurls):
    """Record each ping and preview once for a message, however often it grows or changes."""
    nodes = [{"type": "mrkdwn", "text": message.text}, *message.blocks]
    for found, log in (
        (text.pings(nodes), slack.pings),
        (text.links(nodes) if unfurls else (), slack.unfurls),
    ):
        for each in found:
            if each not in message.noticed:
                message.noticed |= {each}
                log.append(each)


def _metadata(slack, args):
    metadata = args.get("metadata")
    if not metadata:
        return None
    require(isinstance(metadata, dict), "invalid_metadata_format", "metadata must be an object")
    kind, payload = metadata.get("event_type"), metadata.get("event_payload")
    well_formed = isinstance(kind, str) and isinstance(payload, dict) and len(metadata) == 2
    require(well_formed, "invalid_metadata_schema", "metadata is an event_type and an event_payload")
    if not re.fullmatch(r"\w{1,255}", kind, re.ASCII):
        slack.violations.append(f"metadata: Slack posts the message but drops the event_type {kind!r}")
        return None
    return metadata


def writable(slack, args):
    target = args["channel"]
    if user := slack.users.get(target):
        if user.bot or user.deleted:
            raise Refused("cannot_dm_bot" if user.bot else "user_disabled")
        target = slack.dm(target)
    channel = slack.visible_channel(target)
    if channel.is_archived:
        raise Refused("is_archived")
    if not channel.bot_in and "chat:write.public" not in slack.scopes:
        raise Refused("not_in_channel")
    return channel


def thread_of(channel, args):
    if not (ts := args.get("thread_ts")):
        return None
    require(re.fullmatch(r"\d+\.\d+", ts), "invalid_thread_ts", ts)
    if parent := channel.messages.get(ts):
        return parent.thread or ts
    if ts not in channel.threads:
        raise Refused("thread_not_found")
    return ts


def _own(slack, args, otherwise):
    # Unlike a post, a change cannot name a direct message by its user.
    channel = slack.visible_channel(args["channel"])
    message = channel.messages.get(args["ts"])
    if not message or message.deleted:
        raise Refused("message_not_found")
    if message.user != BOT_USER:
        raise Refused(otherwise)
    if channel.is_archived:
        raise Refused("is_archived")
    return message


def _streaming(slack, args):
    message = _own(slack, args, "message_not_owned_by_app")
    if not message.streaming:
        raise Refused("message_not_in_streaming_state")
    return message


def _extend(message, args):
    """Add a call's content to a stream, or nothing at all if any of it is wrong."""
    modes = {mode for mode in ("markdown_text", "chunks") if args.get(mode)}
    modes |= {message.stream.mode} - {None}
    require(len(modes) <= 1, "streaming_mode_mismatch", "markdown_text and chunks in one stream")
    chunks = accept_chunks(args.get("chunks", []))
    added = "".join(chunk["text"] for chunk in chunks if chunk["type"] == "markdown_text")
    streamed = message.markdown + args.get("markdown_text", "") + added
    below = accept_message_blocks(args.get("blocks", []), streamed)
    message.stream.mode = next(iter(modes), None)
    message.blocks = [{"type": "markdown", "text": streamed}, *below] if streamed else below
    message.tasks = message.tasks | {chunk["id"]: chunk for chunk in chunks if chunk["type"] == "task_update"}
