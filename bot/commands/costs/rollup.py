"""Rolls costs up a subtree, as far as one reader may see them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from bot.commands.context import Context
from bot.commands.costs.energy import Energy, estimate
from storage import costs
from tree.costs import Figures, Period
from tree.nodes import Node
from tree.org import Org

RATIOS = ("hit_rate", "acceptance_rate", "usd_per_deliverable")


@dataclass(slots=True)
class CostRow:
    """What one node or task type cost. `walled_usd` is spending whose details the reader may not see."""

    figures: Figures = field(default_factory=Figures)
    energy: Energy = field(default_factory=Energy)
    walled_usd: float = 0.0

    @property
    def usd(self) -> float:
        return self.figures.model_usd + self.walled_usd

    def add(self, other: "CostRow") -> None:
        self.figures.add(other.figures)
        self.energy = self.energy.plus(other.energy)
        self.walled_usd += other.walled_usd

    def data(self, seen: bool = True) -> dict[str, Any]:
        figures, energy = self.figures, self.energy
        data = asdict(figures) | {name: getattr(figures, name) for name in RATIOS}
        data |= {
            "energy_wh_low": energy.low if energy.sources else None,
            "energy_wh_high": energy.high if energy.sources else None,
            "energy_source": "; ".join(sorted(energy.sources)) or None,
            "energy_unknown_calls": energy.unknown_calls,
        }
        data["estimated_calls"] = data.pop("estimated_calls")  # last, so that no column of the CSV moves
        shown = {name: round(value, 8) if isinstance(value, float) else value for name, value in data.items()}
        return (shown if seen else dict.fromkeys(shown)) | {"model_usd": round(self.usd, 8)}


class Report:
    """The costs of a subtree in one period. They follow today's tree, so a moved project takes its past along."""

    def __init__(self, ctx: Context, node: Node, period: Period, only: Sequence[Node] | None = None) -> None:
        """`only` narrows it to these projects of the subtree."""
        self.ctx, self.node, self.period = ctx, node, period
        self.factors = terms.factors if (terms := ctx.org.terms.get(ctx.org.key)) else ()
        below = list(ctx.org.subtree(node) if only is None else only)
        whole = node.kind == "org" and only is None
        self.hidden = {one.key for one in below if not ctx.sees(one)}
        self.scope = costs.Scope(ctx.org.key, period, None if whole else [n.key for n in below])
        self.own: dict[str, CostRow] = defaultdict(CostRow)  # what was charged to each node itself
        self.deliveries = costs.delivered(ctx.tx, self.scope._replace(without=self.hidden))
        self.unusual = costs.unusual_calls(ctx.tx, self.scope._replace(without=self.hidden))
        self.replaced = costs.replaced(ctx.tx, ctx.org.key)
        self._gather()

    def _gather(self) -> None:
        ctx, own = self.ctx, self.own
        for key, model, figures in costs.spent(ctx.tx, self.scope, "node"):
            if key in self.hidden:
                own[known_key(ctx, key)].walled_usd += figures.model_usd
            else:
                self._charge(own[key], model, figures)
        for key, _, figures in self.unusual:
            own[key].figures.add(figures)
        for key, figures in costs.answered(ctx.tx, self.scope):
            if key not in self.hidden:
                figures.charge_review(figures.review_minutes, self._hourly(key))
                own[key].figures.add(figures)
        for id, key, _, review, _, _ in self.deliveries:
            own[key].figures.accepted_deliverables += review == "accepted" and id not in self.replaced

    def branches(self) -> dict[str, CostRow]:
        """Totals for each child with all below it, and for the node itself."""
        found: dict[str, CostRow] = defaultdict(CostRow)
        nodes, depth = self.ctx.org.nodes, len(self.ctx.org.path(self.node))
        for key, row in self.own.items():
            path = self.ctx.org.path(nodes.get(key) or self.node)
            found[path[min(depth, len(path) - 1)].key].add(row)
        return found

    def tasks(self) -> dict[str, CostRow]:
        """Totals for each task type. Only reviews of deliverables count, since only their task type is certain."""
        found: dict[str, CostRow] = defaultdict(CostRow)
        for task, model, figures in costs.spent(
            self.ctx.tx, self.scope._replace(without=self.hidden), "task"
        ):
            self._charge(found[task], model, figures)
        for _, task, figures in self.unusual:
            found[task].figures.add(figures)
        hourly = {key: self._hourly(key) for key in self.own}
        for id, key, task, review, minutes, entered in self.deliveries:
            found[task].figures.count_deliverable(
                review, minutes or 0, entered, hourly[key], id in self.replaced
            )
        return found

    def months(self) -> dict[str, float]:
        return costs.monthly(self.ctx.tx, self.scope)

    def _charge(self, row: CostRow, model: str, figures: Figures) -> None:
        row.figures.add(figures)
        row.energy = row.energy.plus(estimate(model, figures.calls, figures.output, self.factors))

    def _hourly(self, key: str) -> float | None:
        return hourly_usd(self.ctx.org, self.ctx.org.nodes.get(key) or self.node)


def known_key(ctx: Context, key: str) -> str:
    """The nearest key at or above this one that the caller may know, so that a deny hides keys too."""
    path = ctx.org.path(ctx.org.nodes[key])
    return next((above.key for above in reversed(path) if ctx.knows(above)), ctx.org.key)


def hourly_usd(org: Org, node: Node) -> float | None:
    for above in reversed(org.path(node)) if org.terms else ():
        if (terms := org.terms.get(above.key)) and terms.hourly_usd is not None:
            return terms.hourly_usd
    return None


def total(rows: dict[str, CostRow]) -> CostRow:
    whole = CostRow()
    for row in rows.values():
        whole.add(row)
    return whole
