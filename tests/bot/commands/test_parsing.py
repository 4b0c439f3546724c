"""Typed text, as phones and people really type it."""

import pytest

from bot.commands.catalogue import CATALOGUE
from bot.commands.parser import parse, tokenize
from bot.slack.text import plain


@pytest.mark.parametrize(
    ("text", "args"),
    [
        ("node add project X1 l'unité d’essai", {"name": "l'unité d’essai"}),
        ("node add project X1 “Harbor Road” —under geo", {"name": "Harbor Road", "under": "geo"}),
        ("NODE Add Project X1 --under=geo –restricted A — B", {"name": "A — B", "restricted": True}),
        ('node add project X1 6" and 8" pipes', {"name": '6" and 8" pipes'}),
        ('node add project X1 "--under the bridge"', {"name": "--under the bridge", "under": ""}),
        ("node add project X1 Road —north part", {"name": "Road —north part"}),
        ("preview geo What is it?\nSecond line", {"node": "geo", "question": "What is it?\nSecond line"}),
        ("preview What is geo?", {"node": "", "question": "What is geo?"}),
        ("preview gep “What is it?”", {"node": "gep", "question": "What is it?"}),
        ("can\u00a0tech  ask", {"person": "tech", "action": "ask", "node": ""}),
    ],
)
def test_parsing(text, args):
    command = parse(tokenize(text), CATALOGUE, lambda word: word == "geo")
    assert {name: getattr(command, name) for name in args} == args


@pytest.mark.parametrize(
    ("wire", "meant"),
    [
        ("<@U0BOT>: is 5 &lt; 6 &amp;&amp; &amp;lt;?", "is 5 < 6 && &lt;?"),
        ("can <@U1|ana> <http://files.read|files.read> <@U0BOT>", "can @slack:U1 files.read"),
        (
            "Ask <@U0BOT> about <https://example.com/a|the spec>",
            "Ask @Loadpath about the spec (https://example.com/a)",
        ),
        ("<#C1|> <!subteam^S1|@field> <!here>", "@channel:slack:C1 @group:slack:S1 @here"),
    ],
)
def test_slacks_markup_is_undone(wire, meant):
    assert plain(wire, "U0BOT") == meant
