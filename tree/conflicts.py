"""The exact check: the clashes that a change would bring, and the layers that it would overfill."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree.compiler import layer_of
from tree.lineage import Placed, excused, exemptions_on, irreconcilable, layers, reached
from tree.nodes import Node
from tree.org import Org
from tree.rules import Exemption, Rule
from tree.times import Instant, day_of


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


OVERRUN_REMEDY = "Shorten or retire a rule, move it down the tree, or raise the node's token_budget."


def conflicts(before: Org, after: Org, now: Instant) -> list[Clash]:
    return [clash for clash in clashes(before, after, now) if clash.refused]


def clashes(before: Org, after: Org, now: Instant) -> list[Clash]:
    """Every clash, refused or not, that `after` holds and `before` did not, now or on a later effective date.

    An exception that is live now counts as live on later dates too: its end is the compiler's business.
    """
    written = after.rules.since(before.rules)[0]
    rearranged = _rearranged(before, after)
    places = _places(after, {rule.home for rule in written} | rearranged)
    suspects = _suspects(after, list(after.rules) if rearranged else written)
    dates = sorted({rule.effective for rule in after.rules if rule.effective > now and rule.name in suspects})
    fresh = {rule.id for rule in written}
    found: dict[tuple[str, str, str], Clash] = {}
    for at in (now, *dates):
        new, old = _Meetings(after, suspects, at, now), _Meetings(before, suspects, at, now)
        for place in places:
            pairs = new.at(place)
            known = old.ids_at(place.key) if pairs else set()
            for low, high in pairs:
                if _identity(low, high) not in known:
                    rule, rival = (
                        (high, low) if high.rule.id in fresh and low.rule.id not in fresh else (low, high)
                    )
                    clash = Clash(rule, rival, place, irreconcilable(low, high), at if at > now else None)
                    found.setdefault((low.rule.id, high.rule.id, place.key), clash)
    return list(found.values())


def overruns(before: Org, after: Org, now: Instant) -> list[Overrun]:
    written = after.rules.since(before.rules)[0]
    keys = {rule.home for rule in written if not rule.retired}
    keys |= {node.key for node in after.nodes.since(before.nodes)[0] if node.kind != "group"}
    found = []
    for home in (after.nodes[key] for key in sorted(keys)):
        dates = {now, *(rule.effective for rule in after.rules.at(home.key) if rule.effective > now)}
        size = max(layer_of(home, after.rules_at(home.key, at)).tokens for at in dates)
        if size > home.token_budget:
            found.append(Overrun(home, size))
    return found


def explain(clash: Clash) -> tuple[str, str]:
    """The cause and the way forward."""
    rule, rival = clash.rule.rule, clash.rival.rule
    them = f"{rival.name} ({clash.rival.home.label})"
    if rule.setting and rival.setting and rule.setting.differs(rival.setting):
        verb = "enforces" if rival.enforced else "sets"
        cause = f"{rule.name} sets {rule.setting}, but {them} {verb} {rival.setting.value}"
    elif rival.name in rule.overrides:
        bar = "is enforced" if rival.enforced else "it does not outrank"
        cause = f"{rule.name} overrides {them}, which {bar}"
    else:
        cause = f"{rule.name} is overridden by {them}, which may not override it"
    if clash.where.key not in (rule.home, rival.home):
        cause += f", and both reach {clash.where.label}"
    if clash.starts:
        cause += f" from {day_of(clash.starts)}"
    return cause + ".", _way_forward(clash)


def _way_forward(clash: Clash) -> str:
    rule, rival = clash.rule, clash.rival
    if rule.home == rival.home:
        return f"Edit or retire {rival.rule.name} instead of adding a second rule."
    if rule.rule.enforced and rule.nearness < rival.nearness:
        return f"Retire {rival.rule.name}, or give {clash.where.key} an exception to {rule.rule.name}."
    return (
        f"Follow {rival.rule.name}, or ask a lead of {rival.home.key} to change it or to grant an exception."
    )


def _rearranged(before: Org, after: Org) -> set[str]:
    """The nodes that may meet rules which they did not meet before."""
    added, removed = after.exemptions.since(before.exemptions)
    return {exemption.home for exemption in (*added, *removed)} | {
        node.key
        for node in after.nodes.since(before.nodes)[0]
        if (old := before.nodes.get(node.key)) is None or (old.parent, old.uses) != (node.parent, node.uses)
    }


def _places(org: Org, homes: set[str]) -> list[Node]:
    places = list(org.nodes) if org.key in homes else reached(org, [org.nodes[key] for key in sorted(homes)])
    return [place for place in places if place.kind not in ("group", "task")]


def _suspects(org: Org, changed: list[Rule]) -> set[str]:
    """The names of the rules that could clash with a changed one. Leaving out the rest is only for speed."""
    keys = {rule.setting.key for rule in changed if rule.setting}
    names = {rule.name for rule in org.rules if rule.overrides or (rule.setting and rule.setting.key in keys)}
    return names | {name for rule in org.rules for name in rule.overrides}


Pair = tuple[Placed, Placed]


def _identity(low: Placed, high: Placed) -> frozenset[str]:
    return frozenset((low.rule.id, high.rule.id))


class _Meetings:
    """The clashing pairs of one org on one date, each at the widest node where it meets.

    A line is examined with all of its task types at once, and what it passes down is worked out once.
    """

    def __init__(self, org: Org, suspects: set[str], at: Instant, now: Instant) -> None:
        self.org, self.suspects, self.date, self.now = org, suspects, at, now
        self._own: dict[str, list[Placed]] = {}
        self._passed: dict[str, tuple[set[str], list[Placed]]] = {}

    def ids_at(self, key: str) -> set[frozenset[str]]:
        node = self.org.nodes.get(key)
        return {_identity(*pair) for pair in self.at(node)} if node else set()

    def at(self, node: Node) -> list[Pair]:
        if not node.parent:
            return list(_pairs([], excused(self.own(node), self.live(node))))
        parent = self.org.nodes[node.parent]
        homes, inherited = self.passed_down(parent)
        if node.kind == "project":
            own = self.own(node)
            for key in node.uses:
                own = own if key in homes else self.own(self.org.nodes[key]) + own
        else:
            own = [placed for home in self.layers(node) if home.key not in homes for placed in self.own(home)]
        if not self.org.exemptions:
            return list(_pairs(inherited, own))
        # A pin here changes an inherited rule, which then has to meet the others afresh.
        here = excused(inherited, self.live(node))
        above = {placed.rule.id for placed in excused(inherited, self.live(parent))}
        pinned = [placed for placed in here if placed.rule.id not in above]
        settled = [placed for placed in here if placed.rule.id in above]
        return list(_pairs(settled, pinned + excused(own, self.live(node))))

    def live(self, node: Node) -> list[Exemption]:
        return [exemption for exemption in exemptions_on(self.org, node) if self.now < exemption.ends]

    def layers(self, node: Node) -> list[Node]:
        line = self.org.line_of(node)
        return layers(self.org, node, self.org.children(line, "task") if line else [])

    def passed_down(self, node: Node) -> tuple[set[str], list[Placed]]:
        if node.key not in self._passed:
            homes = self.layers(node)
            self._passed[node.key] = {home.key for home in homes}, [p for h in homes for p in self.own(h)]
        return self._passed[node.key]

    def own(self, home: Node) -> list[Placed]:
        if home.key not in self._own:
            self._own[home.key] = [
                Placed(rule, home)
                for rule in self.org.rules.at(home.key)
                if rule.name in self.suspects and self.org.in_force(rule.name, self.date) is rule
            ]
        return self._own[home.key]


def _pairs(inherited: Sequence[Placed], own: Sequence[Placed]) -> Iterator[Pair]:
    """Each clash of an own rule, with the lower rule first."""
    for index, mine in enumerate(own):
        for other in (*inherited, *own[:index]):
            if mine.rule.clashes(other.rule) and not _two_task_types(mine.home, other.home):
                yield (mine, other) if mine.nearness >= other.nearness else (other, mine)


def _two_task_types(one: Node, other: Node) -> bool:
    return one.kind == other.kind == "task" and one.key != other.key
