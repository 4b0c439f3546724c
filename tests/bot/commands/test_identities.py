"""Rights come from who is calling: a person, the operator or the system. Nobody else has any."""

import time
from contextlib import closing, suppress
from itertools import product

import pytest

from bot import gate
from bot.commands.catalogue import CATALOGUE
from bot.commands.context import Caller
from bot.commands.identities import OPERATOR, SYSTEM
from bot.commands.slow import WorkRefused
from bot.commands.surfaces import BACKGROUND, CHAT, CLAUDE_TOOL, COMMAND_LINE
from tests.support.world import database_of
from tree.access import ACTIONS
from tree.errors import Refused

SURFACES = (CHAT, COMMAND_LINE, CLAUDE_TOOL, BACKGROUND)
COMMANDS = {**CATALOGUE, WorkRefused.words: WorkRefused}
REPORTS = {words for words, command in CATALOGUE.items() if command.where == "system"}


@pytest.fixture
def context(acme, home):
    with closing(database_of(home)) as database, database.transaction() as tx:
        yield lambda identity, surface: gate.context(tx, Caller(identity, surface, "acme"), time.time())


def admitted(ctx):
    """The commands that get past the gate's check of who is calling."""
    found = set()
    for words, command in COMMANDS.items():
        with suppress(Refused):
            gate._identify(command.model_construct(), ctx)
            found.add(words)
    return found


def holds_a_right(ctx):
    may = any(ctx.may(action, node) for action, node in product(ACTIONS, ctx.org.nodes))
    return may or any(ctx.knows(node) or ctx.reads(node.key) for node in ctx.org.nodes)


def test_a_caller_with_no_identity_has_no_right_on_any_surface(context):
    for surface in SURFACES:
        assert admitted(context("", surface)) == set()
        assert not holds_a_right(context("", surface))
    assert holds_a_right(context(SYSTEM, BACKGROUND))
    assert not holds_a_right(context(SYSTEM, BACKGROUND).seen_by(""))


def test_a_change_by_nobody_is_refused_and_not_logged_as_the_systems(acme, home):
    with closing(database_of(home)) as database, database.transaction() as tx:
        pause = gate.clicked("pause", {"node": "geo"})
        reply = gate.run(tx, pause, Caller("", BACKGROUND, "acme"), time.time())
    assert "I do not know who is asking" in reply.message.text
    assert acme.sql("SELECT actor FROM log WHERE action = 'pause'") == [("(unknown)",)]


def test_the_system_runs_only_its_reports_and_its_unattended_work(context):
    assert admitted(context(SYSTEM, BACKGROUND)) == REPORTS | {"scan", "refile", "work refused"}


def test_the_operator_reads_and_sets_up_but_decides_nothing(context):
    commands = admitted(context(OPERATOR, COMMAND_LINE))
    assert commands >= {"tree", "apply", "pause", "grant"}
    assert {"accept", "approve", "return", "break-glass", *REPORTS} <= COMMANDS.keys() - commands


def test_neither_a_surface_nor_a_name_gives_a_right(context):
    assert not admitted(context("quality", BACKGROUND)) & REPORTS
    for name, surface in product((OPERATOR.name, SYSTEM.name), SURFACES):
        assert not holds_a_right(context(name, surface))
