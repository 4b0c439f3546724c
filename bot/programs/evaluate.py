"""Scores a model on the prose check's evaluation set."""

import asyncio
from pathlib import Path

import yaml

from bot.hosting import claude
from bot.jobs.prose_check import CALLS_AT_ONCE, compare
from bot.messages import Message, Reply, dollars
from bot.requests.background_call import BackgroundCall
from bot.settings import Settings
from storage.answers import Call, Usage
from tree.errors import Refused
from tree.prose_check import Comparison
from tree.rules import Rule

CASES = Path(__file__).with_name("evaluation.yaml")


class _Tally(BackgroundCall):
    usage = Usage()

    async def charge(self, call: Call) -> None:
        self.usage += call.usage


async def evaluate(settings: Settings, model: str) -> Reply:
    """Checks each proposed rule against all the standing ones, as in use. A failed call ends it with no score."""
    if not settings.anthropic_api_key:
        raise Refused("ANTHROPIC_API_KEY is not set.", "The evaluation makes real calls.")
    data = yaml.safe_load(CASES.read_bytes())
    standing = tuple(Rule(name, 1, "firm", text) for name, text in data["rules"].items())
    tally, slots = _Tally(None), asyncio.Semaphore(CALLS_AT_ONCE)
    async with claude(settings) as ask:

        async def flagged(text: str) -> set[str]:
            comparison = Comparison((Rule("R-99", 1, "project", text),), standing, "project", "project")
            async with slots:
                return {found.rival.name for found in await compare(tally, ask, comparison, model)}

        results = await asyncio.gather(
            *(flagged(case["text"]) for case in data["cases"]), return_exceptions=True
        )
    flags = []
    for result in results:
        if isinstance(result, BaseException):
            raise result
        flags.append(result)
    cases = list(zip(data["cases"], flags, strict=True))
    real = [(case, found) for case, found in cases if "conflicts" in case]
    missed = [case["text"] for case, found in real if case["conflicts"] not in found]
    alarms = [case["text"] for case, found in cases if "conflicts" not in case and found]
    score = {"conflicts": len(real), "found": len(real) - len(missed), "harmless": len(cases) - len(real)}
    facts = (
        ("Conflicts found", f"{score['found']} of {score['conflicts']}"),
        ("False alarms", f"{len(alarms)} of {score['harmless']} harmless rules"),
        *(("Missed", text) for text in missed),
        *(("Flagged wrongly", text) for text in alarms),
    )
    message = Message(
        f"Prose check: {model}", facts=facts, note=f"The set is model-labelled. {dollars(tally.usage.usd)}"
    )
    return Reply(message, score | {"model": model, "missed": missed, "false_alarms": alarms})
