"""Replays a month of a firm through the real request builder into a model of the documented prompt cache."""

import random
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from bot.prompt import builder
from bot.prompt.cache_breakpoints import Traffic
from tests.fakes.claude.cache import Cache
from tests.fakes.claude.prompt import Position, Prompt, count_tokens
from tree.compiler import layer_of
from tree.nodes import Node, Policy
from tree.org import Org
from tree.rules import Rule, Setting
from tree.times import DAY

MODEL = "claude-sonnet-5-6"
MONDAY = 1_788_771_600.0  # 2026-09-07 09:00 UTC
LINES, TASKS, DAYS, TURNS, HOURS = 3, 6, 21, 5, 8
LAYERS = {"org": 830, "line": 729, "task": 147, "project": 98}
QUESTION, ANSWER, MINIMUM = 60, 300, 512
HEADINGS = ("# Organization", "# Business line", "# Task type", "# Project")


class Firm(NamedTuple):
    people: int = 40
    projects: int = 250
    conversations: int = 7  # of each person, each day
    overriding: float = 0.0  # the share of projects that set an org rule aside


class Turn(NamedTuple):
    at: float
    project: str
    task: str
    lines: tuple


def org_of(firm):
    nodes = [Node("firm", "org", "firm", policy=Policy(allow=("*",)))]
    for line in range(LINES):
        nodes.append(Node(f"L{line}", "line", f"L{line}", "firm"))
        nodes += [Node(f"L{line}/t{n}", "task", f"t{n}", f"L{line}") for n in range(TASKS)]
    nodes += [Node(f"P{n}", "project", f"P{n}", f"L{n % LINES}") for n in range(firm.projects)]
    overriding = {f"P{n}" for n in range(round(firm.projects * firm.overriding))}
    rules = []
    for number, node in enumerate(nodes):
        own = [Rule(f"R-{number}", 1, node.key, "x")]
        if node.kind == "org" or node.key in overriding:
            own.append(Rule(f"S-{number}", 1, node.key, "Language.", Setting("language", node.kind)))
        short = 4 * LAYERS[node.kind] - len(layer_of(node, own).text)  # four characters to a token
        rules += [replace(own[0], text="x" * (1 + short)), *own[1:]]
    return Org("firm").put(*nodes, *rules)


def turns_of(firm, seed):
    chance, turns = random.Random(seed), []
    for day in range(DAYS):
        opens = MONDAY + (day + day // 5 * 2) * DAY
        for person in [*range(firm.people)] * firm.conversations:
            line, at, lines = person % LINES, opens + chance.uniform(0, HOURS * 3_600), ()
            project = f"P{chance.randrange(line, firm.projects, LINES)}"
            task = f"L{line}/t{chance.randrange(TASKS)}"
            for _ in range(TURNS):
                lines += (builder.Line("message", f"{at}".ljust(4 * QUESTION, "?"), f"person{person}", at),)
                turns.append(Turn(at, project, task, lines))
                lines += (builder.Line("answer", f"{at}".ljust(4 * ANSWER, ".")),)
                at += chance.uniform(60, 240)
    return sorted(turns)


class Bill(Cache):
    """One bot's tokens by kind, on the replay's clock."""

    def __init__(self):
        super().__init__()
        self.tokens, self.at = Counter(), 0.0

    def _now(self):
        return self.at

    def add(self, sent, at, minimum):
        self.at = at
        usage, entries = self.price(sent, minimum)
        self.keep(entries)
        written = usage["cache_creation"]
        self.tokens.update(
            input=usage["input_tokens"],
            cache_read=usage["cache_read_input_tokens"],
            cache_write_5m=written["ephemeral_5m_input_tokens"],
            cache_write_1h=written["ephemeral_1h_input_tokens"],
        )

    def usd(self, rates):
        return sum(count * float(getattr(rates, kind)) for kind, count in self.tokens.items()) / 1e6


def layers_alone(sent, body):
    """The same blocks and breakpoints, with every token that is not in a layer counted as nothing."""
    sizes = [0] * len(body.get("tools", ()))
    sizes += [count_tokens(b["text"]) * b["text"].startswith(HEADINGS) for b in body["system"]]
    sent.tokens, positions = 0, []
    for index, position in enumerate(sent.positions):
        sent.tokens += sizes[index] if index < len(sizes) else 0
        positions.append(Position(position.key, sent.tokens, position.step))
    sent.positions = positions
    return sent


class Month:
    """Each bot is a method that turns a message into a request."""

    def __init__(self, firm, seed=1):
        self.org, self.turns, self.traffic = org_of(firm), turns_of(firm, seed), Traffic()
        self.texts = {node.key: layer_of(node, self.org.rules.at(node.key)).text for node in self.org.nodes}

    def bills(self, bot, expiry=True):
        """For the layers alone with no minimum length, and for the whole input with the real one."""
        layers, whole = Bill(), Bill()
        for turn in self.turns:
            body = bot(turn)
            sent = Prompt(body)
            whole.add(sent, turn.at * expiry, MINIMUM)
            layers.add(layers_alone(sent, body), turn.at, 0)
        return layers, whole

    def loadpath(self, turn):
        return self._built(turn, self.traffic)

    def five_minutes(self, turn):
        return self._built(turn, None)

    def flat_automatic(self, turn):
        """The org's text, then the project's own pasted copy of its line and all its task types."""
        org, *line = self._shared(turn)
        return self._by_hand(turn, [(False, [org, *self._project(turn), *line])])

    def flat_cached(self, turn):
        org, *line = self._shared(turn)
        return self._by_hand(turn, [(True, [org]), (True, [*self._project(turn), *line])])

    def shared_first(self, turn):
        org, *line = self._shared(turn)
        return self._by_hand(turn, [(True, [org]), (True, line), (True, self._project(turn))])

    def _built(self, turn, traffic):
        nodes = self.org.nodes
        brief = builder.brief(self.org, None, nodes[turn.project], nodes[turn.task], turn.at, MODEL, traffic)
        return builder.request_body(brief, turn.lines)

    def _project(self, turn):
        return [self.texts[turn.project]]

    def _shared(self, turn):
        line = self.org.nodes[turn.project].parent
        return [self.texts[key] for key in ("firm", line, *(f"{line}/t{n}" for n in range(TASKS)))]

    def _by_hand(self, turn, parts):
        system = [{"type": "text", "text": builder.PREAMBLE}]
        for cached, texts in parts:
            system += [{"type": "text", "text": text} for text in texts]
            system[-1] |= {"cache_control": {"type": "ephemeral"}} if cached else {}
        return self._built(turn, None) | {"system": system}
