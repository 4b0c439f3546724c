"""What each conditional signature's test comes to in a draft's sample, so that a lead can see a slip in it."""

from decimal import Decimal

from bot.messages import Fact
from storage.documents.examples import isolated
from tree.compiler import Compiled
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.needed_steps import figures_of, in_figures, rests_on, rulings, sheets_of
from tree.deliverables.spec import Spec
from tree.review_steps import Step

MAX_VALUES = 8
MAX_ROWS = 5
NEAR = Decimal("0.02")  # a form may round each line


def sample_figures(spec: Spec, evaluation: Evaluation, rules: Compiled, sample: bytes) -> tuple[Fact, ...]:
    steps = [step for step in spec.review if step.when]
    sheets = sheets_of(spec, evaluation, rules) if steps else []
    results = isolated.results_in(sample) if spec.xlsx and sheets else {}
    facts = []
    for step, ruling in zip(steps, rulings(spec, evaluation, rules), strict=True):
        figures = figures_of(step, sheets[0]) if sheets else {}
        worked = [figure for side, figure in figures.items() if _is_worked_out(spec, side)]
        lines = [
            f"{'Signs' if ruling.needed else 'Is skipped'}. {ruling.why[0].upper()}{ruling.why[1:]}",
            _values(spec, step, evaluation),
            _beside_the_form(worked, results) if worked and results else "",
        ]
        facts.append((f"{step.name}, in the sample", "\n".join(filter(None, lines))))
    return tuple(facts)


def _is_worked_out(spec: Spec, side: str) -> bool:
    """Whether it is more than one typed value, or a setting."""
    used = rests_on(spec, side)
    return bool(used) and not (side in used and used[side].supplied)


def _values(spec: Spec, step: Step, evaluation: Evaluation) -> str:
    found = []
    for name, one in rests_on(spec, step.when).items():
        table, _, key = name.rpartition(".")
        rows = evaluation.fields.get(table) if table else [evaluation.fields]
        if one.type == "number" and one.supplied and isinstance(rows, list):
            cells = [str(row.get(key) or "blank") for row in rows[:MAX_ROWS]]
            found.append(f"{one.heading} {', '.join(cells)}{' …' if rows[MAX_ROWS:] else ''}")
    return f"From {'; '.join(found[:MAX_VALUES])}{' …' if found[MAX_VALUES:] else ''}." if found else ""


def _beside_the_form(figures: list[Decimal], results: dict[str, Decimal]) -> str:
    """A test may rightly rest on something that the form does not total, so a difference is only pointed out."""
    for cell, result in reversed(results.items()):
        if any(abs(figure - result) <= NEAR for figure in figures):
            return f"The form's own formula in {cell} gives the same."
    cell, result = max(reversed(results.items()), key=lambda one: abs(one[1]))
    return (
        f"No formula of the form gives that. Its largest result is {in_figures(result)}, in {cell}. "
        "If the step should rest on that, say so before you propose it."
    )
