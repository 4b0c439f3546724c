"""The exact check: the clashes that a change would bring, and the layers that it would overfill."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from tree.compiler import layer_of
from tree.lineage import Placed, excused, exemptions_on, irreconcilable, layers, reached
from tree.nodes import Node
from tree.org import Org
from tree.rules import Exemption, Rule
from tree.times import Instant, start_text


class Clash(NamedTuple):
    """Two rules that disagree where they meet. `rule` is the newer one or, failing that, the lower."""

    rule: Placed
    rival: Placed
    where: Node
    refused: bool
    starts: Instant | None = None


class Overrun(NamedTuple):
    home: Node
    tokens: int

    def __str__(self) -> str:
        return (
            f"The rules of {self.home.label} would take about {self.tokens:,} tokens, "
            f"over its budget of {self.home.token_budget:,}."
        )


OVERRUN_REMEDY = "Shorten or retire a rule, move it down the tree, or raise the token_budget there."


def conflicts(before: Org, after: Org, now: Instant) -> list[Clash]:
    return [clash for clash in clashes(before, after, now) if clash.refused]


def clashes(before: Org, after: Org, now: Instant) -> list[Clash]:
    """Every clash, refused or not, that `after` holds and `before` did not, now or on a later effective date.

    An exception that is live now counts as live on later dates too: its end is the compiler's business.
    """
    written, dropped = after.rules.since(before.rules)
    # A write can move a pinned version, or bring back an earlier one, so every version counts as changed.
    names = {rule.name for rule in (*written, *dropped)}
    changed = _versions(after, names)
    rearranged = _rearranged(before, after)
    places = _places(after, {rule.home for rule in changed} | rearranged)
    suspects = _suspects(before, written, list(after.rules) if rearranged else changed)
    coming, going = _versions(after, suspects), _versions(before, suspects)
    scheduled = {rule.starts for rule in coming} | {exemption.starts for exemption in after.exemptions}
    dates = sorted(date for date in scheduled if date > now)
    fresh = set(map(_identity, written))
    found: dict[tuple[Identity, Identity, str], Clash] = {}
    for at in (now, *dates):
        new, old = _Meetings(after, coming, at, now), _Meetings(before, going, at, now)
        starts = at if at > now else None
        for place in places:
            for low, high in new.at(place):
                lower, higher = _identity(low.rule), _identity(high.rule)
                if lower in fresh or higher in fresh or not old.meet(low, high, place.key):
                    rule, rival = (high, low) if higher in fresh and lower not in fresh else (low, high)
                    clash = Clash(rule, rival, place, irreconcilable(low, high), starts)
                    found.setdefault((lower, higher, place.key), clash)
    return list(found.values())


def overruns(before: Org, after: Org, now: Instant) -> list[Overrun]:
    written = after.rules.since(before.rules)[0]
    keys = {rule.home for rule in written if not rule.retired}
    keys |= {node.key for node in after.nodes.since(before.nodes)[0] if node.kind != "group"}
    found = []
    for home in (after.nodes[key] for key in sorted(keys)):
        dates = {now, *(rule.starts for rule in after.rules.at(home.key) if rule.starts > now)}
        size = max(layer_of(home, after.rules_at(home.key, at)).tokens for at in dates)
        if size > home.token_budget:
            found.append(Overrun(home, size))
    return found


def explain(clash: Clash, zone: str, yours: str = "") -> tuple[str, str]:
    """The cause and the way forward. `yours` is the id of a rule just typed, which its author has not seen."""
    rule, rival = clash.rule.rule, clash.rival.rule
    it = "Your rule" if rule.name == yours else rule.name
    them = f"{rival.name} ({clash.rival.home.label})"
    if rule.setting and rival.setting and rule.setting.differs(rival.setting):
        verb = "enforces" if rival.enforced else "sets"
        cause = f"{it} sets {rule.setting}, but {them} {verb} {rival.setting.value}"
    elif rival.name in rule.overrides:
        bar = "is enforced" if rival.enforced else "it does not outrank"
        cause = f"{it} overrides {them}, which {bar}"
    else:
        cause = f"{it} is overridden by {them}, which may not override it"
    if clash.where.key not in (rule.home, rival.home):
        cause += f", and both reach {clash.where.label}"
    if clash.starts:
        cause += f" from {start_text(clash.starts, zone)}"
    return cause + ".", _way_forward(clash, "your rule" if rule.name == yours else rule.name)


def _way_forward(clash: Clash, name: str) -> str:
    rule, rival = clash.rule, clash.rival
    if rule.home == rival.home:
        return f"Edit or retire {rival.rule.name} instead of adding a second rule."
    if rule.rule.enforced and rule.nearness < rival.nearness:
        return f"Retire {rival.rule.name}, or give {clash.where.key} an exception to {name}."
    return (
        f"Follow {rival.rule.name}, or ask a lead of {rival.home.key} to change it or to grant an exception."
    )


def _rearranged(before: Org, after: Org) -> set[str]:
    """The nodes that may meet rules which they did not meet before."""
    added, removed = after.exemptions.since(before.exemptions)
    return {exemption.home for exemption in (*added, *removed)} | {
        node.key
        for node in after.nodes.since(before.nodes)[0]
        if (old := before.nodes.get(node.key)) is None
        or (old.parent, old.uses) != (node.parent, node.uses)
        or old.state == "archived"
    }


def _places(org: Org, homes: set[str]) -> list[Node]:
    """The nodes at which to look for clashes of these homes' rules.

    A task type is examined with its line. A group has no rules, but it may have an exception. An archived
    project can neither answer nor change its rules, so it is examined when it is restored.
    """
    if org.key in homes:
        places = list(org.nodes)
    else:
        places = reached(org, [org.nodes[key] for key in sorted(homes) if key in org.nodes])
    return [place for place in places if place.kind != "task" and place.state != "archived"]


def _suspects(before: Org, written: list[Rule], changed: list[Rule]) -> set[str]:
    """The names of the rules that could clash with a changed one. Leaving out the rest is only for speed.

    It asks `before`, whose indexes serve every open proposal, and adds what the change wrote.
    """
    keys = {rule.setting.key for rule in changed if rule.setting}
    names = {rule.name for rule in changed}
    found = {rule.name for key in keys for rule in before.setters().get(key, ())}
    found |= {rule.name for rule in written if rule.setting}
    for rule in (*before.rules.view(_overriding), *_overriding(written)):
        if rule.name in names or not names.isdisjoint(rule.overrides):
            found.update((rule.name, *rule.overrides))
    return found


def _overriding(rules: Iterable[Rule]) -> list[Rule]:
    return [rule for rule in rules if rule.overrides]


def _versions(org: Org, names: set[str]) -> list[Rule]:
    """Every version of these rules, in the org's order within each home. A few are looked up, not scanned for."""
    rules: Iterable[Rule] = org.rules
    if len(names) < len(org.rules) // 20:
        homes = sorted({rule.home for name in names for rule in org.history(name)})
        rules = (rule for home in homes for rule in org.rules.at(home))
    return [rule for rule in rules if rule.name in names]


Pair = tuple[Placed, Placed]
Identity = tuple[str, int, str]


def _identity(rule: Rule) -> Identity:
    """A rule's name, version and home.

    The home counts, because a pinned version follows its rule to a new one and ranks differently there.
    """
    return rule.name, rule.version, rule.home


class _Reach(NamedTuple):
    """The layers that reach a node, and their rules as the live exceptions leave them."""

    homes: set[str]
    live: list[Exemption]
    rules: list[Placed]


class _Meetings:
    """The clashing pairs of one org on one date, each at the widest node where it meets.

    A line is examined with all of its task types at once, and what it passes down is worked out once.
    """

    def __init__(self, org: Org, suspects: list[Rule], at: Instant, now: Instant) -> None:
        self.org, self.suspects, self.date, self.now = org, suspects, at, now
        self._excepted = {exemption.home for exemption in org.exemptions}
        self._reach = {"": _Reach(set(), [], [])}
        self._own: dict[str, list[Placed]] = {}

    def at(self, node: Node) -> list[Pair]:
        above = self.reach(node.parent)
        if node.key in self._excepted or node.kind != "project":
            # A pin here changes an inherited rule, which then has to meet the others afresh.
            here = self.reach(node.key).rules
            settled = {placed.rule.id for placed in above.rules}
            return _pairs(
                [placed for placed in here if placed.rule.id in settled],
                [placed for placed in here if placed.rule.id not in settled],
            )
        own = self.own(node)
        for key in node.uses:
            own = own if key in above.homes else self.own(self.org.nodes[key]) + own
        return _pairs(above.rules, excused(own, above.live) if above.live else own)

    def meet(self, one: Placed, other: Placed, key: str) -> bool:
        examined = key in self.org.nodes and self.org.nodes[key].state != "archived"
        rules = [placed.rule for placed in self.reach(key).rules] if examined else []
        return one.rule in rules and other.rule in rules

    def reach(self, key: str) -> _Reach:
        if key not in self._reach:
            node = self.org.nodes[key]
            line = self.org.line_of(node)
            homes = layers(self.org, node, self.org.children(line, "task") if line else [])
            written = [placed for home in homes for placed in self.own(home)]
            live = [
                e for e in exemptions_on(self.org, node) if e.starts <= self.date and not e.over(self.now)
            ]
            self._reach[key] = _Reach({home.key for home in homes}, live, excused(written, live))
        return self._reach[key]

    def own(self, home: Node) -> list[Placed]:
        if home.key not in self._own:
            self._own[home.key] = [Placed(rule, home) for rule in self._by_home.get(home.key, ())]
        return self._own[home.key]

    @cached_property
    def _by_home(self) -> dict[str, list[Rule]]:
        """The suspects in force. Asking the org would index all of its rules, for a change that may be refused."""
        begun = [rule for rule in self.suspects if rule.starts <= self.date]
        latest = {rule.name: rule for rule in sorted(begun, key=lambda rule: rule.version)}
        found: dict[str, list[Rule]] = {}
        for rule in begun:
            if latest[rule.name] is rule and not rule.retired:
                found.setdefault(rule.home, []).append(rule)
        return found


def _pairs(inherited: Sequence[Placed], own: Sequence[Placed]) -> list[Pair]:
    """Each clash of an own rule, with the lower rule first."""
    return [
        (mine, other) if mine.nearness >= other.nearness else (other, mine)
        for index, mine in enumerate(own)
        for other in (*inherited, *own[:index])
        if mine.rule.clashes(other.rule) and not _two_task_types(mine.home, other.home)
    ]


def _two_task_types(one: Node, other: Node) -> bool:
    return one.kind == other.kind == "task" and one.key != other.key
