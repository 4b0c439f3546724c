"""Buttons that name their command as a string, since importing its class would be a cycle."""

import ast
import re
from pathlib import Path

import pytest

import bot
from bot.commands.catalogue import CATALOGUE

SOURCE = Path(bot.__file__).parent


def given(call, position, name):
    named = (keyword.value for keyword in call.keywords if keyword.arg == name)
    return call.args[position] if len(call.args) > position else next(named, None)


def written_out(args):
    """The entries of the dicts that an expression spells out, as in `id | {"ask": True}`."""
    if isinstance(args, ast.BinOp):
        return written_out(args.left) | written_out(args.right)
    if isinstance(args, ast.IfExp):
        return written_out(args.body) | written_out(args.orelse)
    pairs = zip(args.keys, args.values, strict=True) if isinstance(args, ast.Dict) else ()
    return {key.value: value for key, value in pairs if isinstance(key, ast.Constant)}


def named_commands(source):
    """The words and the spelt-out arguments of each button or form whose command is a string."""
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1] in ("Button", "Form"):
            command, args = given(call, 1, "command"), written_out(given(call, 2, "args"))
            if isinstance(command, ast.Name) and command.id == "OPEN_FORM":
                command, args = args.get("command"), written_out(args.get("args"))
            if isinstance(command, ast.Constant):
                yield command.value, set(args)


def works(words, args):
    command = CATALOGUE.get(words)
    return bool(command and command.clickable() and args <= command.arguments().keys())


def test_every_button_names_a_command_that_can_be_clicked_with_its_arguments():
    sources = {path: path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py")}
    named = [
        (path.name, *one)
        for path, source in sources.items()
        if "Button(" in source or "Form(" in source
        for one in named_commands(source)
    ]
    assert {"accept", "approve", "submit", "fill"} <= {words for _, words, _ in named}
    assert [(name, words, args) for name, words, args in named if not works(words, args)] == []


def test_the_demo_page_names_commands_that_can_be_clicked():
    scripts = "".join(path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.js"))
    named = re.findall(r'\bcommand: "([^"]+)"', scripts)
    assert named
    assert [words for words in named if not works(words, set())] == []


@pytest.mark.parametrize(
    "source",
    [
        'Button("Accept", "acept", id)',
        'Button("Accept", command="accept", args=id | {"asks": True})',
        'Button("Run", "upkeep")',
        'Button("Submit…", OPEN_FORM, {"command": "submit", "args": {"file": name}})',
    ],
)
def test_a_button_that_would_do_nothing_is_found(source):
    assert [works(*one) for one in named_commands(source)] == [False]
