"""Warns when a revision replaces one that was not a known pass, so that no failure can disappear unseen."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from bot.messages import listed
from storage import answers, deliverables, reviews
from storage.database import Transaction
from storage.deliverables import Deliverable
from storage.documents.writers.content import summary
from tree.compiler import Compiled
from tree.deliverables.carried_values import differences_across, restated
from tree.deliverables.evaluation import Evaluation, evaluate
from tree.deliverables.spec import Field, Spec

CHANGES_SHOWN = 10
CHARACTERS_SHOWN = 200
REVISIONS_TRIED = 10
FAILING_TODAY = "A failure may have gone. Under today's rules, "

Earlier = tuple[Deliverable, Spec]


def lost_failure(tx: Transaction, deliverable: Deliverable) -> tuple[str, ...]:
    """The warning about what this revision may hide, from the last accepted revision on."""
    if not deliverable.number or not deliverable.body.previous:
        return ()
    life = [*reversed(list(_since_accepted(tx, deliverable))), deliverable]
    if not (failed := [one for at, one in enumerate(life[:-1]) if _hidden(tx, one, life[at + 1 :])]):
        return ()
    values = deliverable.body.evaluation
    now = f"This one is {values.verdict.upper() or 'not judged'}." if values else "This file is unchecked."
    sentences = [
        *(_failure(tx, one) for one in failed),
        now,
        *_steps(tx, life[life.index(failed[0]) :], failed),
    ]
    return (" ".join(" ".join(sentences).split()),)  # the log keeps a warning to a line


def _since_accepted(tx: Transaction, deliverable: Deliverable, skip: int = 1) -> Iterator[Deliverable]:
    """Its earlier revisions, latest first, as far as the last accepted one."""
    for one in islice(deliverables.lineage(tx, deliverable), skip, None):
        if one.number:
            yield one
            if reviews.of(tx, one.id).state == "accepted":
                return


def to_try_again(tx: Transaction, previous: Deliverable | None) -> list[Earlier]:
    """The revisions whose values one that follows `previous` replaces, each with its task type."""
    found = islice(_since_accepted(tx, previous, 0), REVISIONS_TRIED) if previous else ()
    return [(one, deliverables.spec_of(tx, one)) for one in found if one.body.evaluation]


def failing_today(
    earlier: Sequence[Earlier], now: Evaluation, spec: Spec, rules: Compiled
) -> tuple[str, ...]:
    """The warning that `now` lacks a failure which earlier values have only under today's rules. It is slow work."""
    for one, then in earlier:
        before = one.body.evaluation or now
        today = evaluate(spec, restated(then.fields, spec.fields, before.fields), rules)
        if gone := (_failures(today) - _failures(before)) & (_failures(today) - _failures(now)):
            tables = {field.key: field for field in spec.fields}
            checks = [
                f"{check.name}: {summary(check.name, today, tables.get(check.each))['result']}"
                for check in spec.checks
                if check.name in gone
            ]
            said = f"the values of revision {one.body.cover.revision} would be FAIL ({_some(checks)})."
            return (" ".join(f"{FAILING_TODAY}{said} This revision changed or removed them.".split()),)
    return ()


def _failures(found: Evaluation) -> Counter[str]:
    return Counter(one.check for one in found.results if one.outcome == "fail")


def _hidden(tx: Transaction, one: Deliverable, later: list[Deliverable]) -> bool:
    """Code cannot tell what a person's file says, so only that person may replace it without a warning."""
    if one.body.evaluation:
        return _ends(one, later[-1])
    made = [answers.get(tx, each.org, each.id) for each in (one, *later)]
    return len({(each.asker, each.record.by_hand) for each in made if each}) > 1


def _ends(one: Deliverable, later: Deliverable) -> bool:
    """Whether `one` did not pass, and `later` is not known to have the same verdict and failures."""
    before, after = one.body.evaluation, later.body.evaluation
    if not before or before.verdict in ("", "pass"):
        return False
    if not after or after.verdict != before.verdict:
        return True
    return bool(_failures(before) - _failures(after))


def _revision(tx: Transaction, one: Deliverable) -> str:
    answer, cover = answers.get(tx, one.org, one.id), one.body.cover
    who = listed(list(cover.revisers)) if cover.revisers else cover.editors or cover.author
    if answer and not answer.record.by_hand and not who.startswith("Claude"):
        who += " with Claude"
    return f"Revision {cover.revision} (by {who})"


def _failure(tx: Transaction, one: Deliverable) -> str:
    values, spec = one.body.evaluation, deliverables.spec_of(tx, one)
    if not values:
        changes = _some(list(one.body.cover.changes))
        return (
            f"{_revision(tx, one)} was a file that code did not check, and may report a failure ({changes})."
        )
    fields = {field.key: field for field in spec.fields}
    failed = {result.check for result in values.results if result.outcome != "pass"}
    checks = [
        f"{check.name}: {summary(check.name, values, fields.get(check.each))['result']}"
        for check in spec.checks
        if check.name in failed
    ]
    return f"{_revision(tx, one)} was {values.verdict.upper()} ({_some(checks)})."


def _steps(tx: Transaction, life: list[Deliverable], told: list[Deliverable]) -> Iterator[str]:
    """What each revision after the first did to the checked values."""
    basis = life[0]
    for one in life[1:]:
        before, after = basis.body.evaluation, one.body.evaluation
        if not after:
            if one is life[-1]:  # its card lists the changes
                yield f"{_revision(tx, one)} is a submitted file."
            elif one not in told:
                yield f"{_revision(tx, one)} is a submitted file: {_some(list(one.body.cover.changes))}."
            continue
        if not before:
            yield f"{_revision(tx, one)} was made from values."
            basis = one
            continue
        ends = _ends(basis, one)
        then, now = (_fields_to_compare(deliverables.spec_of(tx, each), ends) for each in (basis, one))
        changes = differences_across(then, now, before.values, after.values)
        if changes := [change for change in changes if not change.startswith("Verdict")]:
            yield f"{_revision(tx, one)} changed {_some(changes)}."
        elif ends:
            yield f"{_revision(tx, one)} changed no checked value, and had other rules or checks."
        basis = one


def _fields_to_compare(spec: Spec, naming: bool) -> list[Field]:
    """The checked fields. With `naming` the short ones follow, since they may show it to be other work."""
    texts = [f"{check.test} {check.each}" for check in spec.checks]
    texts += [one.formula for top in spec.fields for one in (top, *top.columns)]
    names = set(re.findall(r"\w+", " ".join(texts)))
    others = [one for one in spec.fields if naming and one.key not in names and one.type != "section"]
    return [*(one for one in spec.fields if one.key in names), *others]


def _some(items: list[str]) -> str:
    shown = [
        item[:CHARACTERS_SHOWN].rstrip(".;") + ("…" if item[CHARACTERS_SHOWN:] else "") for item in items
    ]
    if len(shown) > CHANGES_SHOWN:
        shown[CHANGES_SHOWN:] = [f"and {len(items) - CHANGES_SHOWN:,} more"]
    return "; ".join(shown)
