"""The work on an example that runs in the worker, since the file is a person's own."""

import json
from base64 import b64decode, b64encode
from typing import Any

from docx.oxml.ns import qn

from storage.documents.examples import pictures
from storage.documents.examples.cleaning import clean
from storage.documents.examples.numbers import Numbers
from storage.documents.examples.package import Package, find, pictures_in, text_of
from storage.documents.examples.plan import Line, Plan, Tagged
from storage.documents.examples.tags import Tagging, described
from storage.documents.writers import letterhead
from storage.serialization import adapter
from tree.deliverables.spec import Spec
from tree.errors import Refused

MAX_PARAGRAPHS = 5_000
MAX_CHARACTERS = 150_000


def cleaned(data: bytes) -> bytes:
    package = Package(data)
    _check_size(package)
    removed = clean(package)
    return json.dumps([b64encode(package.saved()).decode(), removed]).encode()


def _check_size(package: Package) -> None:
    paragraphs = package.paragraphs()
    if len(paragraphs) > MAX_PARAGRAPHS or sum(len(text_of(one)) for _, one in paragraphs) > MAX_CHARACTERS:
        raise Refused(
            f"it has over {MAX_PARAGRAPHS:,} paragraphs or {MAX_CHARACTERS:,} characters.",
            "Shorten its tables and appendices.",
        )


def lines(data: bytes) -> bytes:
    package = Package(data)
    found: list[Line] = []
    for kind, part in package.stories():
        root, story = package.root(part), _story(package, kind, part)
        tables = {table: number for number, table in enumerate(root.iter(qn("w:tbl")), 1)}
        for one in root.iter(qn("w:p")):
            found.append(
                Line(len(found) + 1, _where(story, one, tables), text_of(one), len(pictures_in(one)))
            )
    return json.dumps(found).encode()


def numbered(data: bytes) -> bytes:
    package = Package(data)
    numbers = Numbers(package)
    return json.dumps([numbers.shown(one, text_of(one)) for _, one in package.paragraphs()]).encode()


def pictures_shown(data: bytes) -> bytes:
    return json.dumps(pictures.shown(Package(data))).encode()


def pictured_words(data: bytes, tesseract: str) -> bytes:
    return json.dumps(pictures.words_in(Package(data), tesseract)).encode()


def _story(package: Package, kind: str, part: Any) -> str:
    """A header or a footer also says if it is for the first page, or for even ones."""
    links, body = package.document.part.rels, package.document.element.body
    uses = find(body, f".//w:{kind}Reference") if kind in ("header", "footer") else []
    pages = {one.get(qn("w:type")) for one in uses if links[one.get(qn("r:id"))].target_part is part}
    return kind + (" of the first page" if "first" in pages else " of even pages" if "even" in pages else "")


def _where(kind: str, paragraph: Any, tables: dict[Any, int]) -> str:
    words = [kind, *find(paragraph, "w:pPr/w:pStyle/@w:val")]
    for cell in find(paragraph, "ancestor::w:tc[1]"):
        row = cell.getparent()
        words.append(f"table {tables.get(next(cell.iterancestors(qn('w:tbl')), None))}")
        words.append(f"row {row.getparent().index(row) - 1} cell {row.findall(qn('w:tc')).index(cell) + 1}")
    return ", ".join(words + (["text box"] if find(paragraph, "ancestor::w:txbxContent") else []))


def tagged(job: bytes) -> bytes:
    data, plan, is_template, private = json.loads(job)
    tagging = Tagging(Package(b64decode(data)), Plan.model_validate(plan), is_template)
    return json.dumps(tagging.tagged(private)).encode()


def written(job: bytes) -> bytes:
    """A template on the spec's letterhead: its wording, or else the fields in their order."""
    spec, given = json.loads(job)
    plan = Plan.model_validate(given)
    data = letterhead.template_for(adapter(Spec).validate_json(spec), plan.locale)
    return json.dumps(Tagged(b64encode(data).decode(), [], {}, *described(Package(data), plan))).encode()
