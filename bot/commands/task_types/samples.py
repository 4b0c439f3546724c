"""A task type's document with each field's name in its place, as it reads on a pass and on a fail."""

from bot.commands.deliverables.revisions import laid_out
from storage.documents.writers.content import Cover, Signature
from tree.deliverables.evaluation import Evaluation, Result, Verdict
from tree.deliverables.spec import Spec
from tree.deliverables.values import Fields


def blank(spec: Spec, title: str, firm: str, verdict: Verdict) -> bytes:
    """It blocks."""
    judged = {one.each for one in spec.checks}
    values: Fields = {
        one.key: [
            {column.key: f"[{column.label}]" for column in one.columns}
            | {"verdict": verdict if one.key in judged else ""}
        ]
        if one.columns
        else f"[{one.label}]"
        for one in spec.fields
    }
    results = tuple(Result(one.name, 0, "fail" if verdict == "fail" else "pass") for one in spec.checks)
    cover = Cover(
        *(title, firm, "[Project number]", "[Project]", "[Document number]", 1, "[Date]", "[Preparer]"),
        status="SAMPLE",
        reviewer="[Reviewer]",
        accepted="[Day of signing]",
        signatures=tuple(
            Signature(one.name, f"[{one.name}'s name]", "[Day of signing]") for one in spec.review
        ),
    )
    return laid_out(spec, Evaluation({}, values, verdict, results), cover, {}, None)
