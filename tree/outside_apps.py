"""What of a project may go to an outside app, such as Claude Code or claude.ai."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from tree.access import Decision
from tree.compiler import compile_rules, layer_of
from tree.nodes import Node
from tree.org import Org
from tree.policy import APP_DATA, APP_RULES, policies, tool_policy
from tree.times import Instant

KEPT_IN = "A reference document applies here, but the policy keeps it from outside apps. Do not guess at it."
_FAMILY = APP_DATA.partition(".")[0]


class SentRules(NamedTuple):
    text: str
    versions: list[str]


def data_leave(org: Org, node: Node, task: Node | None = None, mounted: bool = False) -> Decision:
    """Whether its files and documents may. Nobody can be asked in time, so an `ask` refuses.

    To mount a folder is to expect Claude Code in it, so there the leave stands until a policy takes it by name.
    """
    if mounted and not any(_names_the_leave(org, pattern) for pattern in _stopping(org, node, task)):
        return Decision("allow", f"No policy stops {APP_DATA} by name.")
    if decision := _leave(org, APP_DATA, node, task):
        return decision
    return Decision("deny", f"The data of {node.key} may not go to an outside app. {decision.reason}")


def _leave(org: Org, name: str, node: Node, task: Node | None) -> Decision:
    if _FAMILY in org.connectors:
        return Decision("deny", f"A connector is called {_FAMILY}, so {name} would be one of its tools.")
    return tool_policy(org, name, node, task)


def _stopping(org: Org, node: Node, task: Node | None) -> list[str]:
    return [one for policy in policies(org, node, task) for one in (*policy.deny, *policy.ask)]


def _names_the_leave(org: Org, pattern: str) -> bool:
    """Whether a pattern means the leave, and neither a connector's tool nor tools at large."""
    is_named = pattern.startswith(f"{_FAMILY}.") and fnmatchcase(APP_DATA, pattern)
    return is_named and _FAMILY not in org.connectors


def rules_leave(org: Org, node: Node, task: Node | None = None) -> Decision:
    """Whether its name and rules may. The leave for its data covers them, unless a policy stops them."""
    decision = _leave(org, APP_RULES, node, task)
    if not decision and not any(fnmatchcase(APP_RULES, one) for one in _stopping(org, node, task)):
        decision = _leave(org, APP_DATA, node, task)
    if decision:
        return decision
    return Decision("deny", f"The rules of {node.key} may not go to an outside app. {decision.reason}")


def rules_to_send(org: Org, node: Node, now: Instant, task: Node | None = None) -> SentRules:
    """The compiled rules. Reference documents are data, so without that leave only their ids are given."""
    with_documents, parts, versions = bool(data_leave(org, node, task)), [], []
    for layer in compile_rules(org, node, now, task).layers:
        sent = [rule for rule in layer.rules if with_documents or not rule.title]
        kept = [f"[{rule.id}] {KEPT_IN}" for rule in layer.rules if rule.title and not with_documents]
        parts.append("\n".join([layer_of(layer.home, sent).text, *kept]) if kept else layer.text)
        versions += [rule.id for rule in sent]
    return SentRules("\n\n".join(parts), versions)
