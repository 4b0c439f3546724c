"""Reading the rules: what applies to a node, and the request that Claude would get."""

from typing import Annotated, Any

from bot.commands.base import Command, Flag, Needs, NodeKey, Option, Prose, Shown, Takes, Word, help_text
from bot.commands.context import Context
from bot.commands.rules.as_of import rules_then
from bot.commands.rules.card import ShowRule
from bot.commands.rules.dry_run import dry_run
from bot.commands.rules.wording import effect, retirement, rule_data, wording
from bot.instruction_files.plain_text import pasted
from bot.messages import OPEN_FORM, Button, Fact, Message, Reply, counted, section
from bot.prompt import builder
from bot.prompt.outside_tools import extended
from bot.prompt.setting import setting
from bot.tools.policy_scope import PolicyScope
from tree.compiler import HEADINGS, Compiled, compile_rules
from tree.keys import natural
from tree.nodes import Node
from tree.rules import Rule
from tree.times import day_of, end_text, last_day, minute_of, start_text

RULE_BUTTONS = 15


class AboutRules(Command):
    local = True

    node: Annotated[
        NodeKey,
        help_text(
            "The project or line whose rules apply. If left out, this channel's, or the firm's in a terminal."
        ),
    ] = ""
    task: Annotated[Word, Option, help_text("A task type whose own rules to add. `tasks` lists them.")] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("rules", self.place(ctx)[0])]

    def place(self, ctx: Context) -> tuple[Node, Node | None]:
        node = ctx.node(self.node or ("" if ctx.caller.surface.channels else ctx.org.key))
        return (
            (ctx.org.nodes[node.parent], node) if node.kind == "task" else (node, ctx.task(node, self.task))
        )


class Rules(AboutRules):
    """Shows the rules that apply, in the order that Claude reads them.

    A rule that an exception lifts stays in the list, marked. Those that lost to a nearer one are listed as set
    aside, and those that start or end on a later date as upcoming. In chat, each has a button that opens it.
    """

    words = "rules"
    form_title, form_fields, form_submit = "See rules", ("node!", "task"), "Show"

    paste: Annotated[
        Flag, help_text("Gives only the text, to paste into another chat product's instructions.")
    ] = False
    at: Annotated[
        Word,
        Takes("date"),
        Option,
        help_text("A day, meaning its end, or a time such as 2027-03-31T14:30. If left out, now."),
    ] = ""
    skip: Annotated[int, Shown, help_text("How many rules' buttons have been shown already.", ge=0)] = 0

    def apply(self, ctx: Context) -> Reply:
        node, task = self.place(ctx)
        then = rules_then(ctx, node, task, self.at) if self.at else None
        compiled = then.compiled if then else compile_rules(ctx.org, node, ctx.now, task)
        zone, coming = ctx.org.timezone, [] if then else upcoming(ctx, compiled)
        data = _data(node, compiled, zone) | {"upcoming": [_upcoming_data(rule, zone) for rule in coming]}
        if self.paste:
            text = pasted(compiled)
            return Reply(Message(code=text or "No rules apply."), data | {"text": text})
        lifted = {} if then else _lifted(ctx, compiled)
        data["lifted"] = [rule_data(rule) for rule in lifted]
        facts: list[Fact] = []
        for layer in compiled.layers:
            off = [(rule.id, mark) for rule, mark in lifted.items() if rule.home == layer.home.key]
            if layer.rules or off or layer.home.template or layer.home.deliverable:
                facts.append((f"{HEADINGS[layer.home.kind]}: {layer.home.title}", ""))
                facts += [(rule.id, wording(rule, ctx.org)) for rule in layer.rules] + off
                facts += [("Template", layer.home.template)] if layer.home.template else []
                facts += [("Deliverable", str(layer.home.deliverable))] if layer.home.deliverable else []
        facts += section(
            "Set aside",
            [(s.rule.id, f"by {s.by.name}. {wording(s.rule, ctx.org)}") for s in compiled.set_aside],
        )
        facts += section("Exceptions", [(e.rule, effect(e, zone)) for e in compiled.exemptions])
        facts += section("Upcoming", [_upcoming_fact(ctx, rule, zone) for rule in coming])
        size = sum(layer.tokens for layer in compiled.layers)
        note = f"{counted(len(compiled.rules), 'rule')}, about {size:,} tokens"
        note += f"; and {then.withheld:,} from where you can no longer see" if then and then.withheld else ""
        title = f"Rules for {node.title}" + (f" at {minute_of(then.at, zone)}" if then else "")
        data |= {"at": then.at, "withheld": then.withheld} if then else {}
        if then or not ctx.caller.surface.forms:
            return Reply(Message(title, facts=tuple(facts), note=note), data)
        nearest_first = [rule for layer in reversed(compiled.layers) for rule in layer.rules]
        rules = [*nearest_first, *lifted, *(loser.rule for loser in compiled.set_aside), *coming]
        buttons = self.openers(node, rules)
        if self.skip:
            facts = [(rule.id, wording(rule, ctx.org)) for rule in self.some_of(rules)]
        elif ctx.may("propose", task or node) and node.kind != "group":
            buttons += _ways_to_add((task or node).key)
        return Reply(Message(title, facts=tuple(facts), note=note, buttons=tuple(buttons)), data)

    def some_of(self, rules: list[Rule]) -> list[Rule]:
        each: dict[str, Rule] = {}
        for rule in rules:
            each.setdefault(rule.name, rule)
        return list(each.values())[self.skip : self.skip + RULE_BUTTONS]

    def openers(self, node: Node, rules: list[Rule]) -> list[Button]:
        buttons = [ShowRule.button(rule.name, rule=rule.name, node=node.key) for rule in self.some_of(rules)]
        if len({rule.name for rule in rules}) > (shown := self.skip + RULE_BUTTONS):
            buttons.append(self.again("More rules", skip=shown, node=self.node or node.key))
        return buttons


def _ways_to_add(key: str) -> list[Button]:
    forms = (
        ("Propose a rule…", "rule propose"),
        ("Add a document…", "doc load"),
        ("Import a manual…", "import"),
    )
    return [Button(label, OPEN_FORM, {"command": words, "args": {"node": key}}) for label, words in forms]


def _lifted(ctx: Context, compiled: Compiled) -> dict[Rule, str]:
    """The rules that an exception keeps from Claude, each with its line in the list."""
    supplied = {rule.name for rule in (*compiled.rules, *(loser.rule for loser in compiled.set_aside))}
    lifted = {}
    for exemption in sorted(compiled.exemptions, key=lambda one: one.ends):
        rule = ctx.org.in_force(exemption.rule, ctx.now)
        if rule and rule.name not in supplied:
            lifted[rule] = (
                f"Lifted until {end_text(exemption.ends, ctx.org.timezone)}: {wording(rule, ctx.org)}"
            )
    return lifted


class Preview(AboutRules):
    """Shows the request that Claude would get, with its size and cost, and sends nothing."""

    words = "preview"

    question: Annotated[Prose, help_text("A question to put in the request. It is not sent.")] = ""

    def apply(self, ctx: Context) -> Reply:
        node, task = self.place(ctx)
        asker = ctx.actor if ctx.may("ask", node) else None
        brief = builder.brief(ctx.org, asker, node, task, ctx.now, ctx.caller.model)
        at = PolicyScope(ctx.org, asker, node, task, ctx.now)
        brief = extended(brief, at)
        asked = builder.Line(
            "message", self.question or "(your question)", ctx.org.name_of(ctx.name), ctx.now
        )
        return dry_run(brief, builder.request_body(brief, [asked], setting=setting(at)), at)


def upcoming(ctx: Context, compiled: Compiled) -> list[Rule]:
    """The approved versions that will start, or end a rule, in these layers. Soonest first, and ends last."""
    org = ctx.org
    names = {rule.name for layer in compiled.layers for rule in org.rules.at(layer.home.key)}
    coming = [rule for name in names for rule in org.upcoming(name, ctx.now) if ctx.reads(rule.home)]
    return sorted(coming, key=lambda rule: (rule.starts, rule.retired, natural(rule.name)))


def _upcoming_fact(ctx: Context, rule: Rule, zone: str) -> Fact:
    if rule.retired:
        return rule.name, retirement(ctx.org, rule, ctx.now)
    return rule.id, f"From {start_text(rule.starts, zone)} on {rule.home}: {wording(rule, ctx.org)}"


def _upcoming_data(rule: Rule, zone: str) -> dict[str, Any]:
    return rule_data(rule) | {"from": day_of(rule.starts, zone), "retires": rule.retired}


def _data(node: Node, compiled: Compiled, zone: str) -> dict[str, Any]:
    return {
        "node": node.key,
        "rules": [rule_data(rule) for rule in compiled.rules],
        "set_aside": [{"id": loser.rule.name, "by": loser.by.name} for loser in compiled.set_aside],
        "set_aside_rules": [rule_data(loser.rule) for loser in compiled.set_aside],
        "exceptions": [
            {"id": e.id, "rule": e.rule, "until": last_day(e.ends, zone).isoformat()}
            for e in compiled.exemptions
        ],
        "layers": [
            {"home": layer.home.key, "kind": layer.home.kind, "name": layer.home.name, "tokens": layer.tokens}
            for layer in compiled.layers
        ],
    }
