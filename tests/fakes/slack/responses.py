"""How the bot answers an interaction: views, response URLs and the bodies of acknowledgements."""

import time
from dataclasses import dataclass, field

from tests.fakes.slack import chat
from tests.fakes.slack.blocks import accept_view
from tests.fakes.slack.errors import Refused, require
from tests.fakes.slack.objects import Channel, Message, View

RESPONSE_URL_USES = 5
RESPONSE_URL_SECONDS = 30 * 60
RESPONSE_KEYS = {"text", "blocks", "metadata", "thread_ts", "unfurl_links", "unfurl_media", "mrkdwn"}
RESPONSE_KEYS |= {"response_type", "replace_original", "delete_original"}


@dataclass
class Origin:
    """Who set off an interaction and where; a trigger id or a response URL stands for one."""

    user: str
    channel: Channel | None = None
    message: Message | None = None
    uses: int = 0
    issued: float = field(default_factory=time.monotonic)

    @property
    def age(self):
        return time.monotonic() - self.issued


def views_open(slack, args):
    view = accept_view(args["view"], "modal")
    origin = slack.triggers.get(args["trigger_id"])
    require(origin, "invalid_trigger_id", args["trigger_id"])
    if origin.uses:
        raise Refused("exchanged_trigger_id")
    if origin.age > slack.trigger_lifetime:
        raise Refused("expired_trigger_id")
    origin.uses += 1
    return {"view": _new_view(slack, origin.user, view).wire()}


def views_update(slack, args):
    current = slack.views.get(args["view_id"])
    if not current or current.closed:
        raise Refused("not_found")
    return _change_view(slack, current, args)


def views_publish(slack, args):
    user = args["user_id"]
    if user not in slack.users:
        raise Refused("user_not_found")
    if user in slack.homes:
        return _change_view(slack, slack.homes[user], args)
    slack.homes[user] = _new_view(slack, user, accept_view(args["view"], "home"))
    return {"view": slack.homes[user].wire()}


def use_response_url(slack, origin, body):
    if origin.uses >= RESPONSE_URL_USES:
        raise Refused("used_url")
    if origin.age > RESPONSE_URL_SECONDS:
        raise Refused("expired_url")
    origin.uses += 1
    respond(slack, origin, body)
    return {}


def respond(slack, origin, body):
    """Show a message sent to a response URL or in the acknowledgement of a command."""
    unknown = body.keys() - RESPONSE_KEYS
    require(not unknown, "invalid_payload", f"unknown keys {sorted(unknown)}")
    audience = body.get("response_type", "ephemeral")
    require(audience in ("ephemeral", "in_channel"), "invalid_payload", f"response_type {audience}")
    original = origin.message
    if original and body.get("delete_original"):
        original.deleted, original = True, None
        if not body.get("text") and not body.get("blocks"):
            return
    fields = chat.content(slack, body)
    # After a click, Slack overwrites the clicked message unless it is told not to.
    if original and body.get("replace_original", True):
        _replace(slack, original, fields)
        original.prompted = origin.issued
    elif audience == "in_channel":
        chat.publish(
            slack, slack.draft(origin.channel, body.get("thread_ts"), **fields), chat.may_unfurl(body)
        )
    else:
        message = slack.draft(origin.channel, body.get("thread_ts"), only_for=origin.user, **fields)
        message.prompted = origin.issued
        chat.whisper(slack, message)


def settle_submission(slack, view, body):
    """Do to a modal what the acknowledgement of its submission asks."""
    action = body.get("response_action")
    view.errors = {}
    if action == "errors":
        labels = {block["block_id"]: label for label, block in view.inputs.items()}
        errors = body.get("errors")
        require(
            errors and errors.keys() <= labels.keys(), "invalid_arguments", f"errors name no input: {errors}"
        )
        view.errors = {labels[block_id]: problem for block_id, problem in errors.items()}
    elif action == "update":
        _change_view(slack, view, body)
    elif action == "push":
        _new_view(slack, view.user, accept_view(body.get("view"), "modal"))
    else:
        require(action == "clear" or not body, "invalid_arguments", f"not a response_action: {body}")
        for each in slack.modals(view.user) if action else [view]:
            each.closed = True


def _replace(slack, message, fields):
    if message.ephemeral:
        seen = slack.seen_alone[message.only_for]
        seen[:] = [each.snapshot() if each is message else each for each in seen] + [message]
    chat.rewrite(slack, message, fields)


def _new_view(slack, user, content):
    view = View(slack.next_id("V"), user, content, slack.next_ts())
    slack.views[view.id] = view
    return view


def _change_view(slack, view, args):
    content = accept_view(args.get("view"), view.view["type"])
    if args.get("hash", view.hash) != view.hash:
        raise Refused("hash_conflict")
    view.view, view.hash = content, slack.next_ts()
    return {"view": view.wire()}
