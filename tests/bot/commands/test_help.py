"""Every field of every command is described, and help, forms and the reference show that."""

import json
import re

from bot.commands.access.grants import GrantRole
from bot.commands.catalogue import CATALOGUE
from bot.commands.help import help_on
from bot.main import PROGRAMS
from bot.slack import render
from tests.reference import reference

COMMANDS = (*PROGRAMS, *CATALOGUE.values())
LONGEST_HINT = 120
CODE_WORDS = re.compile(r"\b(nodes?|walls?|suspicions?|subtree)\b")


def test_every_field_has_a_short_description_in_a_users_words():
    for command in COMMANDS:
        assert not CODE_WORDS.search(" ".join(command.help())), command.words
        for name, argument in command.arguments().items():
            text, where = argument.description, (command.words, name)
            assert 0 < len(text) <= LONGEST_HINT and text.endswith("."), where
            assert not CODE_WORDS.search(text), where


def test_only_a_field_that_can_be_left_out_says_what_happens_then():
    for command in COMMANDS:
        for name, argument in command.arguments().items():
            assert not (argument.required and "If left out" in argument.description), (command.words, name)


def test_help_lists_the_arguments_of_the_command_that_was_named():
    until = "--until DATE", GrantRole.arguments()["until"].description
    assert until in help_on("grant", CATALOGUE, "").message.facts
    assert until not in help_on("access", CATALOGUE, "").message.facts
    assert "`{}`: {}".format(*until) in reference()


def test_a_form_that_requires_a_field_does_not_offer_to_leave_it_out():
    hints = {field.name: field.hint for field in GrantRole.form().fields}
    assert hints["node"] == "Where the role holds, with all below it."
    assert "If left out" in hints["until"]


def test_slack_shows_each_hint():
    form = GrantRole.form()
    view = json.dumps(render.modal(form, {}))
    assert all(f'"hint": {{"type": "plain_text", "text": "{field.hint}"' in view for field in form.fields)
