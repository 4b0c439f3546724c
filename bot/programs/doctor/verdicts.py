"""Works out each standing document's verdict again, to find those that an earlier release got wrong."""

from collections.abc import Iterator

from bot.commands.answers.outdated import disagreement
from bot.messages import counted
from bot.programs.doctor.findings import Finding
from storage import answers, deliverables
from storage.database import Database, Transaction
from storage.deliverables import Deliverable
from tree.compiler import Compiled, layer_of
from tree.deliverables.evaluation import evaluate
from tree.org import Org

CHECK = "verdict"


def check_verdicts(database: Database, org: Org) -> Iterator[Finding]:
    """Judges each document by its task type and rules as they were, so a later change of those is no fault."""
    with database.transaction(writes=False) as tx:
        documents = deliverables.standing(tx, org.key)
        found = [finding for one in documents if (finding := _judged_again(tx, org, one))]
    yield from found
    if documents and not found:
        yield Finding(CHECK, f"Worked out again for {counted(len(documents), 'document')}, with no change.")


def _judged_again(tx: Transaction, org: Org, one: Deliverable) -> Finding | None:
    basis = deliverables.basis(tx, one)
    before, answer = basis.body.evaluation, answers.get(tx, org.key, basis.id)
    if before is None or answer is None:
        return None
    spec, rules = deliverables.spec_of(tx, basis), [org.rules[id] for id in answer.record.supplied]
    after = evaluate(spec, before.fields, Compiled((layer_of(org.root, rules),), (), ()))
    if not (how := disagreement(spec, before, after)):
        return None
    cover, node = one.body.cover, org.nodes[one.node]
    state = "waits" if one.waiting else "was accepted"
    source = "" if basis.id == one.id else f", in a file made from revision {basis.body.cover.revision}"
    said = f"{cover.number} revision {cover.revision} ({one.id}) {state}"
    said += f" with {before.verdict.upper() or 'no verdict'}{source}. The verdict {how}."
    said = " ".join([said, *(*after.stopped, *after.faults, *after.questions)[:2]])
    if node.state != "open":  # it takes no revision, so failing would never end
        return Finding(CHECK, f"{said} Its project is {node.state}.", of=node.key, skipped=True)
    revise = f"fill {one.task} {node.key} --revises {deliverables.newest(tx, one).id}"
    remedy = f"`{revise}` in chat opens the form to correct it. Tell anyone who was sent the old one."
    return Finding(CHECK, said, remedy, of=node.key)
