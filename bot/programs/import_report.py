"""What an import tells its reviewer: the drift that it found, what it changed, and what it left out."""

from pathlib import Path
from typing import Any

from bot.commands.firm_file import census, summary
from bot.instruction_files.importer.draft import Difference, Draft
from bot.messages import Fact, Message, counted, listed, section
from tree.compiler import tokens

SHAPES = {"tree": "a tree of instruction files", "copies": "pasted copies", "manual": "a manual"}


def message(draft: Draft, source: Path) -> Message:
    facts = (
        *section("Drift", _drift(draft.drift)),
        *section("To review", [("Note", note) for note in draft.notes]),
        *section("Left out", _grouped(draft)),
    )
    return Message(
        text=f"Read {source} as {SHAPES[draft.shape]}: {summary(draft.org)}.",
        facts=facts,
        note=f"About {draft.tokens_before:,} tokens before, and {_tokens(draft):,} after.",
    )


def data(draft: Draft) -> dict[str, Any]:
    return {
        "shape": draft.shape,
        "counts": census(draft.org),
        "drift": [difference._asdict() for difference in draft.drift],
        "left_out": [omission._asdict() for omission in draft.left_out],
        "notes": draft.notes,
        "tokens": {"before": draft.tokens_before, "after": _tokens(draft)},
    }


def _tokens(draft: Draft) -> int:
    return sum(tokens(rule.text) for rule in draft.org.rules)


def _drift(differences: list[Difference]) -> list[Fact]:
    """Lists the drift, with one entry for all copies that differ in the same way."""
    alike: dict[tuple[str, str], list[Difference]] = {}
    for difference in differences:
        alike.setdefault((difference.rule, difference.own), []).append(difference)
    facts = []
    for first, *others in alike.values():
        theirs = f"{counted(first.siblings, 'copy has', 'copies have')}: {first.shared}"
        if first.kind == "missing":
            text = f"Missing {first.rule}, which it would now inherit.\n{theirs}"
        else:
            text = f"Another wording of {first.rule}, kept as an override.\n{theirs}\n{first.source}: {first.own}"
        facts.append((listed([one.project for one in (first, *others)]), text))
    return facts


def _grouped(draft: Draft) -> list[Fact]:
    sources: dict[str, list[str]] = {}
    for source, why in draft.left_out:
        sources.setdefault(why, []).append(source)
    return [(listed(some), why) for why, some in sources.items()]
