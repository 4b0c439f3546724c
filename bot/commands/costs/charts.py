"""Bar charts as text, narrow enough for a phone."""

from collections.abc import Mapping

from bot.messages import dollars

LABEL_WIDTH, BAR_WIDTH, MAX_BARS = 11, 10, 8


def bars(values: Mapping[str, float]) -> str:
    longest = max(values.values(), default=0) or 1
    return "\n".join(
        f"{_fitted(label):<{LABEL_WIDTH}} {bar(usd / longest)} {'<$0.001' if 0 < usd < 0.001 else dollars(usd)}"
        for label, usd in values.items()
    )


def largest(values: Mapping[str, float]) -> dict[str, float]:
    """Keeps the largest values, and sums the rest into one last bar."""
    ranked = sorted(values.items(), key=lambda item: (-item[1], item[0]))
    if len(ranked) <= MAX_BARS:
        return dict(ranked)
    rest = ranked[MAX_BARS - 1 :]
    return dict(ranked[: MAX_BARS - 1]) | {f"{len(rest):,} more": sum(usd for _, usd in rest)}


def bar(share: float) -> str:
    full = min(BAR_WIDTH, max(round(share * BAR_WIDTH), share > 0))
    return "█" * full + "░" * (BAR_WIDTH - full)


def _fitted(label: str) -> str:
    """Shortens a label in the middle, because keys tend to differ at their ends."""
    return label if len(label) <= LABEL_WIDTH else f"{label[:5]}…{label[6 - LABEL_WIDTH :]}"
