"""Nothing reaches a platform except through the exit, and nothing is queued without saying what it speaks of."""

import ast
import inspect
import re
from functools import cache
from pathlib import Path

import pytest

from bot.chat.platform import Chat, Sender
from bot.commands.context import Context
from storage import outbox

ROOT = Path(__file__).parents[3]
SENDING = {name for name in dir(Sender) if not name.startswith("_")} - set(dir(Chat))
# The self-test sends fixed words of its own, and has no org to speak of.
SELF_TEST = re.compile(r"bot/programs/doctor/.*|bot/\w+/self_test\.py")
# What a platform's `Sender` is made of.
BEHIND_THE_EXIT = re.compile(
    r"bot/(slack|teams|demo)/(chat|posting|draft|files|file_offers|private_replies|stream|api|http|bot_connector)\.py"
)


@cache
def sources():
    return {
        path.relative_to(ROOT).as_posix(): list(ast.walk(ast.parse(path.read_text())))
        for package in ("bot", "storage")
        for path in (ROOT / package).rglob("*.py")
    }


def found(matches):
    """The modules in which some piece of syntax matches."""
    return {
        name
        for name, syntax in sources().items()
        if not SELF_TEST.fullmatch(name) and any(map(matches, syntax))
    }


def outside(modules):
    return {name for name in modules if not BEHIND_THE_EXIT.fullmatch(name)}


def attribute(*names):
    return lambda node: isinstance(node, ast.Attribute) and node.attr in names


def test_only_the_exit_gets_hold_of_a_sender():
    """Everybody else gets a `Chat`, on which the type checker finds no way to send."""
    assert {"post", "edit", "post_private", "attach", "hint", "draft"} == SENDING
    calls = found(lambda node: isinstance(node, ast.Call) and attribute("sender")(node.func))
    assert calls == {"bot/runtime/exit.py", "bot/chat/platform.py"}
    assert found(attribute("by_platform")) == {"bot/chat/platform.py", "bot/jobs/dispatcher.py"}


def test_no_front_end_sends_through_its_own_chat():
    def sends(node):
        held = attribute(*SENDING)(node) and ast.unparse(node.value).rpartition(".")[2]
        return held in ("chat", "private_replies", "offers") or attribute("posting", "_posting")(node)

    assert outside(found(sends)) == set()


def test_slacks_methods_that_write_are_called_only_behind_the_exit():
    def names(pattern):
        return lambda node: isinstance(node, ast.Constant) and re.fullmatch(pattern, str(node.value))

    assert outside(found(names(r"chat\.[a-z]\w+|files\.\w+External"))) == set()
    # These carry only the reply that the gate has just given to the person who is looking.
    assert found(names(r"views\.[a-z]+|response_url")) == {"bot/slack/interactions.py"}


def test_teams_activities_are_sent_only_behind_the_exit():
    sending = attribute("create_activity", "update_activity", "create_targeted_activity")
    assert found(sending) == {"bot/teams/posting.py"}


def test_only_the_outbox_adds_to_its_table():
    def inserts(node):
        return isinstance(node, ast.Call) and re.fullmatch(r"insert\((tables\.)?notices\)", ast.unparse(node))

    assert found(inserts) == {"storage/outbox.py"}


@pytest.mark.parametrize("queue", [outbox.add, outbox.rewrite, Context.notify, Context.rewrite])
def test_what_a_message_speaks_of_has_no_default(queue):
    assert inspect.signature(queue).parameters["about"].default is inspect.Parameter.empty
