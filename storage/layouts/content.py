"""Everything that a deliverable's document says, as the text and lists that a template can name."""

from dataclasses import asdict, dataclass
from typing import Any

from tree.deliverables import Evaluation
from tree.fields import Fields
from tree.tasks import Spec

DRAFT = "DRAFT – not reviewed"
ACCEPTED = "ACCEPTED"
STANDINGS = {"met": "checked by code", "missed": "missed", "reviewer": "left to the reviewer"}


@dataclass(frozen=True, slots=True)
class Cover:
    """What a document says about itself."""

    title: str = ""
    firm: str = ""
    project_key: str = ""
    project_name: str = ""
    number: str = ""
    revision: int = 0
    date: str = ""
    author: str = ""
    changes: tuple[str, ...] = ()
    status: str = DRAFT
    reviewer: str = ""
    accepted: str = ""


def content(spec: Spec, evaluation: Evaluation, cover: Cover, signed: Fields) -> dict[str, Any]:
    """`signed` holds the reviewer's fields."""
    values = evaluation.values | signed
    found: dict[str, Any] = {}
    for one in spec.fields:
        value = values.get(one.key, [] if one.columns else "")
        blank = dict.fromkeys((column.key for column in one.columns), "")
        found[one.key] = (
            value
            if isinstance(value, str)
            else [blank | row | {"verdict": row.get("verdict", "").upper()} for row in value]
        )
    about = asdict(cover)
    return found | {
        "project": {"key": about.pop("project_key"), "name": about.pop("project_name")},
        "changes": list(about.pop("changes")),
        "doc": about,
        "verdict": evaluation.verdict.upper(),
        "checks": [summary(check.name, evaluation) for check in spec.checks],
        "criteria": [{"text": text, "standing": STANDINGS[how]} for text, how in evaluation.criteria],
    }


def summary(check: str, evaluation: Evaluation) -> dict[str, str]:
    results = [result for result in evaluation.results if result.check == check]
    parts = []
    for outcome in ("stopped", "fail", "no data"):
        if rows := [str(result.row) for result in results if result.outcome == outcome]:
            whole = rows == ["0"] or outcome == "stopped"
            parts.append(outcome if whole else f"{outcome} in row{'s' * (len(rows) > 1)} {', '.join(rows)}")
    limits = dict.fromkeys(limit for result in results for limit in result.limits)
    return {"name": check, "result": "; ".join(parts) or "pass" * bool(results), "limits": ", ".join(limits)}
