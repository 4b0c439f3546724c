"""What a card says of a document's steps: who has signed, who is next, and what changed since they last did."""

from collections.abc import Sequence

from bot.messages import Fact, section
from storage import deliverables, reviews
from storage.database import Transaction
from storage.deliverables import Deliverable
from tree.deliverables.carried_values import differences_across
from tree.deliverables.differences import by_picture
from tree.org import Org
from tree.review import SIGNING, Event, Review
from tree.review_steps import Ruling, Step
from tree.times import day_of

Unseen = tuple[
    Event, int, tuple[str, ...]
]  # an earlier signature, its revision's number, and the changes since


def signer(org: Org, signature: Event) -> str:
    deputy = f", for {org.name_of(signature.person)}" if signature.person else ""
    return org.name_of(signature.actor) + deputy


def step_facts(org: Org, steps: Sequence[Step], review: Review) -> list[Fact]:
    """Each step with its signature, or with who it waits for."""
    signed = [(one.step, _signed(org, one)) for one in review.signatures]
    if review.state != "open":
        return section("Signatures", signed) if steps and review.state == "accepted" else []
    if not steps:
        return [("With", name)] if (name := _holder(org, review, "")) else []
    now, *later = steps[len(signed) :]
    waiting = now.name, f"Waiting for {_holder(org, review, now.name) or f'a {now.by}'}"
    return section("Signatures", [*signed, waiting, *((step.name, f"Then a {step.by}") for step in later)])


def ruling_facts(rulings: Sequence[Ruling]) -> list[Fact]:
    return [(f"Why {one.step} signs" if one.needed else f"{one.step} is skipped", one.why) for one in rulings]


def _signed(org: Org, signature: Event) -> str:
    alone = " (break-glass)" if signature.break_glass else ""
    return f"{signer(org, signature)}, {day_of(signature.at, org.timezone)}{alone}"


def _holder(org: Org, review: Review, step: str) -> str:
    given = review.assignment(step)
    return org.name_of(given.person) if given and given.person else ""


def unseen_by_signers(tx: Transaction, deliverable: Deliverable) -> tuple[Unseen, ...]:
    """For each person who signed an earlier revision and not yet this one, what has changed since."""
    if not (deliverable.body.steps and deliverable.body.previous and deliverable.waiting):
        return ()
    revisions = [one for one in deliverables.lineage(tx, deliverable) if one.number]
    places = {one.id: place for place, one in enumerate(revisions)}
    life = reviews.life(tx, deliverable.id)
    last = {one.actor: one for one in life if one.kind in SIGNING and one.answer in places}
    earlier = ((one, revisions[: places[one.answer] + 1]) for one in last.values() if places[one.answer])
    return tuple((one, span[-1].body.cover.revision, _changes(tx, span)) for one, span in earlier)


def _changes(tx: Transaction, span: Sequence[Deliverable]) -> tuple[str, ...]:
    """From the last of these revisions to the first. A submitted file has no values, so each step is listed."""
    new, old = span[0].body.evaluation, span[-1].body.evaluation
    if new and old:
        now, then = (deliverables.spec_of(tx, one).fields for one in (span[0], span[-1]))
        pictures = dict(span[0].body.pictures)
        before = by_picture(then, old.values, dict(span[-1].body.pictures), pictures)
        after = by_picture(now, new.values, pictures, pictures)
        return tuple(differences_across(then, now, before, after)) or ("No value changed",)
    if len(span) == 2:
        return span[0].body.cover.changes
    covers = (one.body.cover for one in reversed(span[:-1]))
    return tuple(f"Revision {cover.revision}: {change}" for cover in covers for change in cover.changes)
