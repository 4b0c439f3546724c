"""Decides whether what Claude handed in is a new document, or the next revision of one in its thread."""

from dataclasses import replace

from bot.commands.answers.returners import first_asked
from bot.commands.deliverables.revisions import RevisionPlan
from storage import deliverables, orgs, reviews
from storage.database import Transaction
from storage.deliverables import Deliverable
from storage.requests import Request

MAX_CHOICES = 4


def placed(tx: Transaction, request: Request, plan: RevisionPlan, said: str) -> RevisionPlan:
    """Returns the plan as a new document or a revision. `said` is `new`, `correction`, or else Claude is unsure.

    A wrong revision takes a report out of the review queue, so it takes both Claude's word and the same
    dates. In doubt the plan gets rivals, and the person is asked.
    """
    if (folder := orgs.load(tx, request.org).nodes[plan.node.key].folder) != plan.node.folder:
        plan = plan._replace(node=replace(plan.node, folder=folder))  # a scan ran while Claude worked
    if sent_back := first_asked(tx, request)[1]:
        plan = plan._replace(returner=sent_back[-1].by)
    if previous := _returned(tx, request):
        return plan._replace(previous=previous).placed(tx)
    there = deliverables.in_thread(tx, request.org, request.channel, request.thread, request.task)
    there = [one for one in there if one.node == plan.node.key and said != "new"]
    alike = [one for one in there if _same_dates(plan, deliverables.basis(tx, one))]
    states = {one.id: reviews.of(tx, one.id).state for one in alike}
    if said != "correction":
        there = alike = [one for one in alike if states[one.id] != "accepted"]
    if len(alike) == 1 and (said == "correction" or states[alike[0].id] == "returned"):
        return plan._replace(previous=alike[0]).placed(tx)
    return plan._replace(rivals=tuple(there[-MAX_CHOICES:])).placed(tx)


def _returned(tx: Transaction, request: Request) -> Deliverable | None:
    """The document whose return the request answers, even through a try that made no document."""
    found = deliverables.get(tx, request.org, request.revises) if request.revises else None
    return next((one for one in deliverables.lineage(tx, found) if one.number), None) if found else None


def _same_dates(plan: RevisionPlan, other: Deliverable) -> bool:
    if plan.evaluation is None or other.body.evaluation is None:
        return False
    new, old = plan.evaluation.values, other.body.evaluation.values
    return all(new.get(one.key) == old.get(one.key) for one in plan.spec.fields if one.type == "date")
