"""Fills the firm's DOCX template. A template can name values, repeat rows and choose, and nothing more."""

import io
import zipfile
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

from docx.oxml.ns import qn
from docx.shared import RGBColor
from docxtpl import DocxTemplate
from jinja2 import StrictUndefined, TemplateError, nodes
from jinja2.runtime import LoopContext
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup, escape

from storage.documents.writers import word_isolated
from storage.documents.writers.content import (
    DRAFT,
    HEADINGS,
    KINDS,
    PHOTOS,
    PLOTS,
    SHOWN,
    UNROUNDED,
    Cover,
    Signature,
    for_template,
)
from storage.documents.writers.pictures import key_of
from storage.documents.writers.prose import plain
from storage.documents.writers.signature_slots import check_slots
from storage.documents.writers.stamp_signatures import bookmark_places
from storage.documents.writers.template_conditions import (
    FILTERS,
    Conditions,
    VerdictMarks,
    with_formats,
    with_unrounded,
)
from storage.documents.writers.verdict_colours import NOT_PASSED, PASSED, UNMARKED, recolour_runs
from storage.documents.writers.word_pictures import Picture, drawn
from storage.documents.writers.word_prose import Insert, expand, mark, mark_free
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.spec import Spec, Template
from tree.deliverables.spec_faults import RESERVED
from tree.deliverables.values import clean
from tree.errors import Refused
from tree.keys import fold

MAX_TEMPLATE_BYTES = 2_000_000
MAX_UNPACKED_BYTES = 20_000_000

_FILTERS = ("upper", "lower", "capitalize", "title", "length", "default", "within")
_SYNTAX = (
    *(nodes.Template, nodes.Output, nodes.TemplateData, nodes.Name, nodes.Const, nodes.Getattr, nodes.Filter),
    *(nodes.For, nodes.If, nodes.CondExpr, nodes.Compare, nodes.Operand, nodes.Not, nodes.And, nodes.Or),
)
_LOOP = ("index", "first", "last", "length")


def template_of(name: str, data: bytes) -> Template:
    if len(data) > MAX_TEMPLATE_BYTES:
        raise Refused(f"{name} is over {MAX_TEMPLATE_BYTES // 1_000_000} MB.", "Shrink its pictures.")
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except zipfile.BadZipFile:
        if name.lower().endswith((".xlsx", ".xls")):
            raise Refused(f"{name} is not an XLSX file.", "Save it from Excel as a workbook.") from None
        raise Refused(f"{name} is not a DOCX file.", "Save it from Word as a Word Document.") from None
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise Refused(f"{name} unpacks to over {MAX_UNPACKED_BYTES // 1_000_000} MB.")
    if any("vbaProject" in member.filename for member in members):
        raise Refused(f"{name} holds macros.", "Save it without them.")
    return Template(name, sha256(data).hexdigest(), b64encode(data).decode())


def try_out(spec: Spec, template: Template, in_bot: bool = False) -> None:
    """Refuses a template that names something which the spec does not have, or leaves out a field."""
    needed = [one.key for one in spec.fields]
    needed += [f"{one.key}.{column.key}" for one in spec.fields for column in one.columns]
    if spec.xlsx:
        word_isolated.fill_form(template, _sample(spec), needed)
    else:
        (word_isolated.fill if in_bot else fill)(template, _sample(spec), needed)
        check_slots(spec)


def fill(template: Template, values: dict[str, Any], needed: Sequence[str] = ()) -> bytes:
    """Returns the filled document. A tag must use each of the `needed` fields and `table.column`s."""
    document = _Document(io.BytesIO(b64decode(template.base64)))
    values = _with_inserts(with_formats(with_unrounded(values, values[UNROUNDED]), values[SHOWN]))
    environment = _Environment(values, document, loading=bool(needed))
    try:
        if values["doc"]["status"] == DRAFT:
            bookmark_places(document.get_docx())
        document.render(values, environment, autoescape=True)
        recolour_runs(document.docx.element, document.docx.styles.element)
        expand(document.docx, environment.inserts)
    except Refused as refusal:
        raise Refused(f"{template.name} cannot be filled: {refusal.cause}", refusal.remedy) from None
    except TemplateError as error:
        raise Refused(f"{template.name} cannot be filled: {str(error).rstrip('.')}.") from None
    except Exception as error:  # each library below has its own for a damaged file
        raise Refused(
            f"{template.name} cannot be filled ({type(error).__name__}).", "Save a fresh copy."
        ) from None
    _check_used(template, environment.used, values, needed)
    for line in _untagged(environment.used, values):
        document.docx.add_paragraph(clean(line))
    verdict = f"Verdict: {values['verdict']}"
    if values["verdict"] not in ("", "PASS") and not _has_line(document.docx, verdict):
        _mark(document.docx, verdict)
    if values["doc"]["status"] == DRAFT and not environment.marked:
        _mark(document.docx, DRAFT)
    document.docx.core_properties.title = clean(f"{values['doc']['title']} {values['doc']['number']}")[:255]
    document.save(saved := io.BytesIO())
    return saved.getvalue()


class _Inserted(str):
    """A section, a photo's path or a chart, which becomes more than a run of text where it is shown."""

    name: str  # of its field
    box: tuple[int, int] | None = None  # the most millimetres of a photo's width and height


class _Mark(str):
    """Says which verdict the words after it give."""


def _within(value: object, width: object, height: object) -> object:
    if not (isinstance(width, int) and isinstance(height, int) and width > 0 < height):
        raise TemplateError("`within` takes a width and a height in whole millimetres")
    if not isinstance(value, _Inserted):
        return value
    sized = _Inserted(value)
    sized.name, sized.box = value.name, (width, height)
    return sized


def _verdict_mark(verdict: object) -> _Mark:
    return _Mark({"PASS": PASSED, "FAIL": NOT_PASSED, "INCOMPLETE": NOT_PASSED}.get(str(verdict), ""))


def _with_inserts(values: dict[str, Any]) -> dict[str, Any]:
    for name, kind in values[KINDS].items():
        if kind["type"] in ("section", "photo", "chart") and not kind["reviewer"]:
            table, _, key = name.rpartition(".")
            for holder in values[table] if table else [values]:
                holder[key] = _Inserted(holder[key])
                holder[key].name = name
    return values


def _insert(value: _Inserted, values: dict[str, Any]) -> Insert:
    kind = values[KINDS][value.name]["type"]
    if kind == "section":
        return str(value)
    if values[PHOTOS] is None:
        return ""
    if kind == "chart":
        return drawn(value.name, values[PLOTS][value.name])
    if (key := key_of(value)) not in values[PHOTOS]:
        raise Refused(f"the photo {value} is no longer at hand.")
    return Picture(
        f"photo-{key}.jpg", values[HEADINGS][value.name], b64decode(values[PHOTOS][key]), value.box
    )


def _check_used(template: Template, used: set[str], values: dict[str, Any], needed: Sequence[str]) -> None:
    """Refuses a template that lacks a tag for a needed field, since the card shows every value."""
    if unused := [name for name in needed if name not in used]:
        table, _, column = unused[0].partition(".")
        tag = f"row.{column}" if column else table
        example = f"{{%tr for row in {table} %}}" if values[table] and not column else f"{{{{ {tag} }}}}"
        raise Refused(
            f"{template.name} has no tag for {', '.join(unused[:10])}, which would be missing from the document.",
            f"Add one, such as {example}, or remove the field.",
        )
    if values["doc"]["status"] == DRAFT and not used & (values.keys() - set(RESERVED)):
        raise Refused(f"{template.name} has no tag for any field.", "Have a template with tags loaded.")


def _untagged(used: set[str], values: dict[str, Any]) -> Iterator[str]:
    """A line for each value that the card shows and a stored template has no tag for."""
    headings = values[HEADINGS]
    for key in filter(values.get, headings):
        if isinstance(values[key], str):
            if key not in used:
                yield f"{headings[key]}: {values[key]}"
            continue
        for number, row in enumerate(values[key], 1):
            cells = {f"{key}.{column}": cell for column, cell in row.items() if cell}
            left = [f"{headings[name]}: {cells[name]}" for name in headings if name in cells.keys() - used]
            if left:
                yield f"{headings[key]}, row {number}. {'; '.join(left)}"


class _Document(DocxTemplate):  # type: ignore[misc]
    def render_properties(self, *_: Any) -> None:
        """Leaves the properties unfilled. They are not XML, so the text's escapes would show there."""


class _Environment(SandboxedEnvironment):
    def __init__(self, values: dict[str, Any], document: _Document, loading: bool) -> None:
        super().__init__(undefined=StrictUndefined, autoescape=True, finalize=self.shown)
        self.globals.clear()
        self.filters.update(FILTERS, within=_within, verdict_mark=_verdict_mark)
        self.values, self.loading, self.marked = values, loading, False
        self.used: set[str] = set()
        self.document, self.inserts = document, list[Insert]()

    def shown(self, value: object) -> Markup:
        """Escapes a value, underscores included, since docxtpl gives `{_{` a meaning after filling."""
        self.marked |= value == DRAFT
        in_body = self.document.current_rendering_part is self.document.docx.part
        if isinstance(value, _Mark):
            return Markup(value if in_body else "")
        if isinstance(value, _Inserted):
            if in_body:
                self.inserts.append(_insert(value, self.values) if value else "")
                return Markup(mark(len(self.inserts) - 1))
            if self.values[KINDS][value.name]["type"] != "section":
                raise TemplateError(
                    f"{value.name} is a picture, so its tag cannot be in a header or a footer"
                )
            value = plain(value)
        return Markup(str(escape(mark_free(clean(str(value))).translate(UNMARKED))).replace("_", "&#95;"))

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, LoopContext) and attribute in _LOOP:
            return getattr(obj, attribute)
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        raise TemplateError(f"there is no .{attribute}")

    def from_string(self, source: Any, *_: Any, **__: Any) -> Any:
        tree = self.parse(source)
        for fault in self.faults(tree, {name: name for name in self.values}, in_loop=False):
            raise TemplateError(fault)
        tree = Conditions(self.loading).visit(VerdictMarks().visit(tree))
        return super().from_string(tree.set_lineno(1).set_environment(self))

    def faults(self, node: nodes.Node, known: dict[str, str], in_loop: bool) -> Iterator[str]:
        """Yields each misuse in any branch, which one filling would miss. `known` maps a loop's name to its list."""
        if not isinstance(node, _SYNTAX) or (isinstance(node, nodes.Filter) and node.name not in _FILTERS):
            yield f"a tag may name a value, use `for` and `if`, and filter by {', '.join(_FILTERS)}, but no more"
        if isinstance(node, nodes.For):
            rows = getattr(node.iter, "name", "") if isinstance(node.iter, nodes.Name) else ""
            if isinstance(node.iter, nodes.Getattr) and isinstance(node.iter.node, nodes.Name):
                rows = f"{node.iter.node.name}.{node.iter.attr}"
            if in_loop or not isinstance(self.values.get(rows), list):
                yield "`for` repeats over a table, `checks`, `criteria` or `changes`, and not inside another"
            known, in_loop = known | {getattr(node.target, "name", ""): rows, "loop": ""}, True
        if isinstance(node, nodes.Name) and node.name not in known:
            yield f"there is no field {node.name}"
        if isinstance(node, nodes.Name):
            self.used.add(known[node.name])
        if (
            isinstance(node, nodes.Getattr)
            and isinstance(node.node, nodes.Name)
            and known.get(node.node.name)
        ):
            self.used.add(f"{known[node.node.name]}.{node.attr}")
            holder = self.values[known[node.node.name]]
            for one in holder[:1] if isinstance(holder, list) else [holder]:
                if not isinstance(one, dict) or node.attr not in one:
                    yield f"there is no {node.node.name}.{node.attr}"
        for child in node.iter_child_nodes():
            yield from self.faults(child, known, in_loop)


def _has_line(document: Any, words: str) -> bool:
    """Whether the words are a visible paragraph of their own, with or without a colon.

    A row or a legend can hold them too.
    """
    wanted = fold(words), fold(words.replace(":", ""))
    return any(
        fold("".join(text.text or "" for text in paragraph.iter(qn("w:t")))) in wanted
        for paragraph in document.element.body.iter(qn("w:p"))
        if next(paragraph.iter(qn("w:vanish")), None) is None
    )


def _mark(document: Any, words: str) -> None:
    """Puts the words in red at the top, so that a draft or a failure says so even if its template does not."""
    paragraph = document.add_paragraph()
    run = paragraph.add_run(words)
    run.bold, run.font.color.rgb = True, RGBColor(0xB0, 0x1E, 0x1E)
    document.element.body.insert(0, paragraph._p)


def _sample(spec: Spec) -> dict[str, Any]:
    rows: Any = {one.key: [{}] for one in spec.fields if one.columns}
    criteria: Any = (("", "met"),)
    cover = Cover(changes=("",), signatures=(Signature("", "", ""),))
    return for_template(spec, Evaluation({}, rows, criteria=criteria), cover, {})
