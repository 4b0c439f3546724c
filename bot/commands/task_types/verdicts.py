"""Refuses a draft whose documents could show a typed or a fixed verdict beside the computed one."""

import re
from collections.abc import Iterable, Iterator

from storage.documents.examples.plan import Plan
from tree.deliverables.spec import Spec, checked_keys
from tree.deliverables.verdict_words import WORDS, is_passing, is_verdict
from tree.errors import Refused

_TAGS = re.compile(r"\{% if [\w.]*verdict.*?\{% endif %\}|\{\{.*?\}\}|\{%.*?%\}")
# A verdict ends its paragraph or sentence, alone or after a label. "Pass/Fail" and "a pass is 95 %" are none.
_STATED = re.compile(
    rf"(?:(?i:(?:^\W*|[:–—=-]\s*|\b(?:is|was|has|have|are|sample|batch|lot|result|overall)s? ){WORDS})"
    r"|\b(?:PASS(?:ED)?|FAIL(?:ED)?))\W*(?:$|(?<=[.(]))"
)
_CONDITION = re.compile(rf"(?i)\b(?:if|when|unless)\b|{WORDS} *(?:/|or) *{WORDS}")


def check_verdicts(plan: Plan, spec: Spec, wording: Iterable[str]) -> None:
    """`wording` is the template's paragraphs or cells."""
    if faults := list(dict.fromkeys(_faults(plan, spec, wording))):
        raise Refused(" ".join(faults[:10]))


def _faults(plan: Plan, spec: Spec, wording: Iterable[str]) -> Iterator[str]:
    for place in plan.places:
        table = place.field.rpartition(".")[0]
        if plan.is_verdict(place.field) and not any(not table or one.each == table for one in plan.checks):
            yield f"{place.field} has a place, but no check {'of each row ' if table else ''}computes it."
    if plan.claims and not plan.checks:
        yield "There are `claims`, but no check gives a verdict for them to follow."
    if not plan.checks:
        return
    checked = checked_keys(spec)
    for name, one in plan.by_name().items():
        texts = [*one.choices, *one.example, *(place.text for place in plan.places if place.field == name)]
        could_pass = any(map(is_passing, texts)) or any(map(is_verdict, one.example))
        if could_pass and one.key not in checked and not one.formula:
            verdict = ".".join([*name.split(".")[:-1], "verdict"])
            yield (
                f"{one.label} would be typed, and could say that a failed test passed. Take the field out and place "
                f"{verdict} there or, if it is a finding of its own, add a check of it."
            )
    for text in (_TAGS.sub("…x", one).strip() for one in wording):
        if _STATED.search(text) and not _CONDITION.search(text):
            yield (
                f'Every document would say "{text.replace("…x", "…")[:120]}", whatever its checks give. '
                "Place verdict or table.verdict there, make it a claim, or reword it."
            )
