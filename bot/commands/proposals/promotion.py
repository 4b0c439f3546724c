"""Proposes a project's rule to its whole line, and retires the copies that this makes needless."""

from collections.abc import Iterator
from typing import Annotated

from bot.commands.base import help_text
from bot.commands.context import Context
from bot.commands.proposals.rule_changes import OnRule
from tree.changes import Change, carrying_exceptions, retired, revised
from tree.errors import Refused
from tree.nodes import Node
from tree.rules import Rule, meaning
from tree.times import start_text
from tree.validated_types import RuleId


class Promote(OnRule):
    """Proposes a project's rule or document to its line. On approval, identical copies in its projects retire."""

    words = "promote"

    rule: Annotated[RuleId, help_text("The id of the project's rule or document, as `rules` shows it.")]

    def is_intended(self, ctx: Context) -> bool:
        return ctx.names_a_rule(self.rule)

    def change(self, ctx: Context) -> Change:
        rule = self.latest(ctx)
        project = ctx.org.nodes[rule.home]
        line = ctx.org.line_of(project)
        if project.kind != "project" or line is None:
            raise Refused(
                f"{rule.name} is not a project's own.", f"`rule move {rule.name} NODE` moves any rule."
            )
        if rule.starts > ctx.now:
            starts = start_text(rule.starts, ctx.org.timezone)
            raise Refused(f"{rule.id} does not apply until {starts}.", "Promote it then.")
        copies = [retired(ctx.org, copy.name) for copy in _copies(ctx, rule, line)]
        change = Change((revised(ctx.org, rule, home=line.key), *copies), promotion=True)
        return carrying_exceptions(ctx.org, change, ctx.now)


def _copies(ctx: Context, rule: Rule, line: Node) -> Iterator[Rule]:
    """Identical rules in the line's projects.

    Restricted and archived ones are left out: the line may not change them.
    """
    content = _content(rule)
    for project in ctx.org.subtree(line):
        if project.kind != "project" or project.restricted or project.state == "archived":
            continue
        for other in ctx.org.rules_at(project.key, ctx.now):
            if (
                other.name != rule.name
                and other is ctx.org.history(other.name)[-1]
                and _content(other) == content
            ):
                yield other


def _content(rule: Rule) -> tuple[object, ...]:
    """What a rule says, less its id, home and spacing, for finding copies."""
    setting = rule.setting and (rule.setting.key, meaning(rule.setting.value))
    return rule.title, rule.text.split(), setting, rule.enforced, set(rule.overrides)
