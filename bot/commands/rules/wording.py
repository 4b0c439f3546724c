"""How a rule, its approval and its effect are put in words."""

from typing import Any

from tree.deliverables.limit_units import checked_in
from tree.org import Org
from tree.rules import Exemption, Rule
from tree.times import Instant, end_text, start_text

CHECKS = {
    "exact": "exact check",
    "prose": "exact and prose checks",
    "unchecked": "exact check; prose not checked before approval",
}


def wording(rule: Rule, org: Org | None = None) -> str:
    """With `org`, a limit has the unit that today's checks read it in. A record of the past is left as written."""
    setting = checked_in(org, rule) if org else rule.setting
    marks = [str(setting or ""), "enforced" if rule.enforced else ""]
    marks += [f"overrides {name}" for name in rule.overrides]
    text = f"Document: {rule.title}" if rule.title else rule.text
    return f"{text} ({', '.join(filter(None, marks))})" if any(marks) else text


def approval(org: Org, rule: Rule) -> str:
    approver = org.name_of(rule.approver) + (" (break-glass)" if rule.break_glass else "")
    return f"{org.nodes[rule.home].label} · approved by {approver} · {CHECKS[rule.checked]}"


def retirement(org: Org, end: Rule, now: Instant) -> str:
    """What a scheduled retirement means for its rule, which may be called off before it starts."""
    if org.last_wording(end.name, now):
        return f"Holds until {end_text(end.starts, org.timezone)}, and then retires."
    return f"Called off: it does not start on {start_text(end.starts, org.timezone)}."


def effect(exemption: Exemption, zone: str) -> str:
    what = f"held at v{exemption.pinned.version}" if exemption.pinned else "lifted"
    starts = f" from {start_text(exemption.starts, zone)}" if exemption.starts else ""
    return f"{what} for {exemption.home}{starts} until {end_text(exemption.ends, zone)} ({exemption.id})"


def rule_data(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.name,
        "version": rule.version,
        "text": rule.text,
        "home": rule.home,
        "title": rule.title,
        "sets": {rule.setting.key: rule.setting.value} if rule.setting else {},
        "enforced": rule.enforced,
        "approver": rule.approver,
        "checked": rule.checked,
        "source": rule.source,
    }
