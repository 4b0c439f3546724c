"""A deliverable as Markdown, for its file and for reading its values back in chat."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from tree.deliverables.spec import Field, Spec

_MARKUP = re.compile(
    r"[\\`*\[\]<|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>+=\-]|(?<=\d)[.)](?= )", re.MULTILINE
)


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", re.sub(r"(?m)^[ \t]+", "", text))


def document(spec: Spec, content: dict[str, Any]) -> bytes:
    doc, project = content["doc"], content["project"]
    about = [
        f"Project: {project['key']} {project['name']}",
        f"Prepared for {doc['firm']} by {doc['author']}, {doc['date']}",
        *([doc["others"]] if doc["others"] else []),
        *([f"Accepted by {doc['reviewer']}, {doc['accepted']}"] if doc["reviewer"] else []),
    ]
    parts = [
        f"# {escaped(doc['title'])} {escaped(doc['number'])}, revision {doc['revision']}",
        f"**{doc['status']}**",
        _list(about),
        *body(spec.fields, content),
        *_headed(
            "Acceptance criteria", [f"{one['text']} ({one['standing']})" for one in content["criteria"]]
        ),
        *_headed(f"Changes in revision {doc['revision']}", content["changes"]),
    ]
    return ("\n\n".join(parts) + "\n").encode()


def body(fields: Sequence[Field], content: dict[str, Any]) -> Iterator[str]:
    if content["verdict"]:
        yield f"**Verdict: {content['verdict']}**"
        for check in content["checks"]:
            against = check["limits"] and f", against {check['limits']}"
            yield escaped(f"{check['name']}: {check['result']}{against}")
    if short := [one for one in fields if one.type not in ("table", "section")]:
        yield _list([f"{one.heading}: {content[one.key] or '–'}" for one in short])
    for one in fields:
        if one.type in ("table", "section") and content[one.key]:
            yield f"**{escaped(one.label)}**"
            yield _table(one, content[one.key]) if one.columns else escaped(content[one.key])


def _table(table: Field, rows: list[dict[str, str]]) -> str:
    columns = [*table.columns, *([Field("verdict", "Verdict")] if rows[0]["verdict"] else [])]
    lines = [
        [escaped(column.heading) for column in columns],
        ["--:" if column.type == "number" else "---" for column in columns],
        *([escaped(" ".join(row[column.key].split())) for column in columns] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _headed(heading: str, items: list[str]) -> list[str]:
    return [f"**{heading}**", _list(items)] if items else []


def _list(items: list[str]) -> str:
    return "\n".join(f"- {escaped(' '.join(item.split()))}" for item in items)
