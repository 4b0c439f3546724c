"""Builds a task type from a plan, and proves its template. All of it blocks."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from textwrap import shorten
from typing import Any, Literal, NamedTuple

from bot.claude.task_draft import plan_in
from bot.commands.deliverables.revisions import laid_out
from bot.commands.task_types.figures import sample_figures
from bot.commands.task_types.plans import spec_of, with_units
from bot.commands.task_types.samples import blank
from bot.commands.task_types.signer_fields import (
    retagged,
    signer_fields,
    template_from,
    without_signer_fields,
)
from bot.commands.task_types.verdicts import check_verdicts
from bot.json_object import Json
from bot.messages import Fact
from storage.documents.examples import isolated, proof
from storage.documents.examples.plan import NAMED, PLACEHOLDER, Line, Plan, Tagged, Value
from storage.documents.writers.content import ACCEPTED, Cover, Signature, as_read
from storage.documents.writers.own_words import locale_of
from storage.documents.writers.sheet_meanings import IN_EXCEL
from storage.task_drafts import Content
from tree.compiler import compile_rules
from tree.deliverables import numbering
from tree.deliverables.evaluation import Evaluation, Verdict, evaluate
from tree.deliverables.formats import formats_of
from tree.deliverables.paper import on_letterhead
from tree.deliverables.percentages import cell_sign
from tree.deliverables.share_scales import ZEROS
from tree.deliverables.spec import Spec, Template
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.times import Instant, day_of

ATTEMPTS = 3
BLANK_WORDS = 40  # a letterhead's page may hold an address, and a letter holds more
Kind = Literal["example", "letterhead", "template", "form", "none"]
_ADDRESS = re.compile(r"^.*?![A-Z]+[0-9]+")
_ONE_CLAUSE = "If a clause's number differs, give each clause a section of its own."
_GREETING = re.compile(r"\b(?:dear|sincerely|faithfully|regards)\b", re.IGNORECASE)


class Built(NamedTuple):
    plan: Plan
    spec: Spec
    sample: bytes
    kind: Kind
    tagged: Tagged | None = None
    proved: bool = False
    verdict: str = ""
    opposite: bytes = (
        b""  # of a type with checks: a blank that fails or, if the sample fails, one that passes
    )
    figures: tuple[Fact, ...] = ()  # what each conditional step's test comes to in the sample


@dataclass
class Builder:
    org: Org
    line: Node
    content: Content
    now: Instant

    @property
    def file(self) -> str:
        base = self.content.base
        return self.content.example or (base.docx.base64 if base and base.docx else "")

    @cached_property
    def lines(self) -> list[Line]:
        return isolated.cells_in(self.file) if self.content.is_form else isolated.lines_in(self.file)

    @cached_property
    def kind(self) -> Kind:
        if self.content.is_form:
            return "form"
        if not self.content.example:
            return "template" if self.file else "none"
        body = " ".join(one.text for one in self.lines if one.where.startswith("body"))
        has_values = re.search(r"\w: *\S", body) and len(body.split()) > 1 and self.has_table()
        is_blank = len(body.split()) <= BLANK_WORDS and not (_GREETING.search(body) or has_values)
        return "letterhead" if is_blank and not PLACEHOLDER.search(body) else "example"

    @cached_property
    def pictures(self) -> list[tuple[int, str]]:
        is_pictured = self.content.example and any(one.pictures for one in self.lines)
        return isolated.pictures_in(self.file) if is_pictured else []

    def has_table(self) -> bool:
        return any(one.where.startswith("body") and " cell " in one.where for one in self.lines)

    def drafted(self, ask: Callable[[Json], str], last: Plan | None) -> Built:
        """Has Claude draft or correct the plan, and gives it back whatever code finds wrong."""
        rules = compile_rules(self.org, self.line, self.now, None).rules
        given: Json = {
            "said": self.content.said,
            "kind": self.kind,
            "firm": self.org.root.name,
            "settings": [str(rule.setting) for rule in rules if rule.setting][:200],
            "paragraphs": [
                one for one in self.lines if one.text.strip() or one.pictures or self.kind == "form"
            ],
        }
        faults = ""
        for _ in range(ATTEMPTS):
            reply = ask(given | {"draft": last and last.model_dump(), "faults": faults})
            try:
                return self.built(last := plan_in(reply))
            except Refused as refusal:
                if refusal.remedy.startswith(IN_EXCEL):  # Claude could only guess its way round it
                    raise
                faults = str(refusal)
        raise Refused(f"Claude's draft failed my tests {ATTEMPTS} times. {shorten(faults, 900)}")

    def built(self, plan: Plan) -> Built:
        from storage.documents.writers.word import try_out

        base, plan = self.content.base, without_signer_fields(plan)
        is_worded = self.kind == "letterhead" or (self.kind == "none" and not (base and base.xlsx))
        spec = spec_of(plan, base, is_worded, self.cell_signs(plan))
        plan = with_units(plan, spec)
        # A form's fields go only where it is blank, so its places hold nothing of a client.
        private = proof.private_words(plan, self.lines) if self.kind != "form" else []
        tagged = self.tagged(plan, spec, private)
        if tagged:
            name = re.sub(r"\W+", "-", plan.name).strip("-").lower() + (
                ".xlsx" if self.kind == "form" else ".docx"
            )
            template = template_from(name, tagged)
            docx, xlsx = (None, template) if self.kind == "form" else (template, None)
            spec = replace(spec, docx=docx, xlsx=xlsx, layout="", wording=())
        if base and not self.content.example:
            old = signer_fields((one for one in base.fields if one.key not in plan.by_name()), plan.review)
            spec = replace(spec, docx=retagged(spec.docx, plan, old), xlsx=retagged(spec.xlsx, plan, old))
        check_verdicts(plan, spec, self.wording(plan, tagged))
        if own := spec.docx or spec.xlsx:
            try_out(spec, own, in_bot=True)
        evaluation = self.evaluation(plan, spec, tagged.taken if tagged else {})
        proved = False
        if tagged and self.content.example:
            self.check_leftovers(plan, tagged, private)
            if proved := self.kind == "example" and not any(map(PLACEHOLDER.search, tagged.taken.values())):
                self.prove(plan, spec, evaluation, tagged)
                proved = not tagged.renumbered
        on_paper = on_letterhead(spec, self.org, self.line)
        sample = laid_out(on_paper, evaluation, self.cover(plan, spec, evaluation), {}, None)
        other: Verdict = "pass" if evaluation.verdict == "fail" else "fail"
        opposite = blank(on_paper, plan.name, self.org.root.name, other) if spec.checks else b""
        rules = compile_rules(self.org, self.line, self.now, None)
        figures = sample_figures(spec, evaluation, rules, sample)
        return Built(plan, spec, sample, self.kind, tagged, proved, evaluation.verdict, opposite, figures)

    def cell_signs(self, plan: Plan) -> dict[str, str]:
        """The % or ‰ of each field that has a cell to itself which is formatted with one."""
        cells = {one.number: one for one in self.lines} if self.kind == "form" else {}
        return {
            place.field: sign
            for place in plan.places
            if (cell := cells.get(place.first))
            and place.text in ("", cell.text.strip())
            and (sign := cell_sign(_ADDRESS.sub("", cell.where)))
        }

    def wording(self, plan: Plan, tagged: Tagged | None) -> list[str]:
        """What every document will say."""
        if tagged:
            return [NAMED.sub("{{ }}", one) for one in tagged.always if not one.startswith("=")]
        return [one.text for one in self.lines] if self.kind == "template" else plan.wording

    def tagged(self, plan: Plan, spec: Spec, private: list[str]) -> Tagged | None:
        """The new template. There is none if the type stays on the letterhead of the day, or keeps its own."""
        if self.kind == "form":
            if pictures := [one.label for one in spec.by_name().values() if one.type in ("photo", "chart")]:
                raise Refused(f"A workbook takes no picture, so {pictures[0]} cannot be a field.")
            return isolated.tagged_form(self.file, plan)
        if self.kind == "example":
            return isolated.tagged(self.file, plan, False, private)
        if self.kind == "template" and (plan.places or plan.claims):
            return isolated.tagged(self.file, self.with_every_picture(plan), True, private)
        if plan.claims:
            raise Refused(
                "`claims` need an attached example or form. Word it so that it holds on a fail too."
            )
        if self.kind == "letterhead":
            paper = isolated.tagged(self.file, self.clearing(plan), True, private)
            written = isolated.written(
                replace(spec, letterhead=Template("", "", paper.base64)), self.with_locale(plan)
            )
            return written._replace(
                pictures_kept=paper.pictures_kept, pictures_dropped=paper.pictures_dropped
            )
        return None

    def with_locale(self, plan: Plan) -> Plan:
        """A template's labels are written once, so a locale that the line's rules set is looked up now."""
        rules = compile_rules(self.org, self.line, self.now, None).rules
        with suppress(Refused):  # only a project's own rules will settle it
            locale = locale_of(formats_of(Spec((), locale=plan.locale), rules))
            return plan.model_copy(update={"locale": locale})
        return plan

    def with_every_picture(self, plan: Plan) -> Plan:
        return plan.model_copy(update={"keep_pictures": [one.number for one in self.lines if one.pictures]})

    def clearing(self, plan: Plan) -> Plan:
        """A page with few words may still be somebody's document, so its places count on a letterhead too."""
        return plan.model_copy(update={"places": [one for one in plan.places if one.field == "fixed"]})

    def check_leftovers(self, plan: Plan, tagged: Tagged, private: list[str]) -> None:
        said = " ".join(one.text for one in self.lines).casefold()
        projects = (node for node in self.org.nodes if node.kind == "project")
        names = (name for node in projects for name in (node.client, node.name, node.key))
        known = [name for name in dict.fromkeys(names) if _is_distinct(name) and name.casefold() in said]
        own = [plan.name, plan.instructions, plan.naming, *(one.name for one in plan.review)]
        own += [text for one in plan.checks for text in (one.name, one.test)]
        own += [" ".join([one.key, one.label, *one.choices]) for one in plan.by_name().values()]
        named = [word for word in (*plan.client_words, *known) if len(word.strip()) > 1]
        allowed = [self.org.root.name, *(one for one in plan.firm_phrases if one.strip() not in named)]
        if self.kind == "form" and (filled := next(proof.leftovers(named, tagged.fixed, allowed), "")):
            raise Refused(filled, "Attach the form with nothing of a client in it.")
        faults = [*proof.leftovers([*private, *known], tagged.fixed, allowed)]
        faults += proof.leftovers(named, own, allowed)
        if not faults and self.kind != "form":
            pictured = proof.leftovers([*private, *known], isolated.pictured_words(tagged.base64), allowed)
            faults += [f"In a picture: {fault}" for fault in pictured]
        if faults:
            raise Refused(" ".join(dict.fromkeys(faults[: proof.MAX_FAULTS])))

    def evaluation(self, plan: Plan, spec: Spec, taken: dict[str, str]) -> Evaluation:
        values: dict[str, Any] = {}
        for one in (one for one in plan.fields if not one.reviewer):
            count = max((len(column.example) for column in one.columns), default=0) or 2
            rows = [{column.key: self.value(column, at) for column in one.columns} for at in range(count)]
            whole = taken.get(one.key, "") if one.type in ("text", "lines", "section") else ""
            from_file = self.kind == "example" and whole and not PLACEHOLDER.search(whole)
            values[one.key] = rows if one.columns else whole if from_file else self.value(one, 0)
        found = evaluate(spec, values, compile_rules(self.org, self.line, self.now, None))
        if wrong := (*found.faults, *found.questions, *found.stopped):
            if not self.content.example or self.kind == "form":
                # The values are made up, or a project's own rules will settle it.
                return found
            raise Refused(f"The example's values make no document. {' '.join(wrong[:10])}")
        return found

    def value(self, one: Value, row: int) -> str:
        if one.example:
            return one.example[row] if row < len(one.example) else ""
        number = one.min or one.max or "1250"
        if one.unit in ZEROS and Decimal(one.min or 10) <= 10 <= Decimal(one.max or 10):
            number = "10"  # 0 would hide a slip in its arithmetic
        made_up = {"number": number, "date": day_of(self.now, self.org.timezone)}
        return one.choices[0] if one.choices else made_up.get(one.type, f"[{one.label}]")

    def cover(self, plan: Plan, spec: Spec, evaluation: Evaluation) -> Cover:
        day = day_of(self.now, self.org.timezone)
        slots = {key: value for key, value in evaluation.values.items() if isinstance(value, str)}
        slots |= {"project": "SAMPLE", "task": plan.name, "date": day, "YYYY": day[:4], "YY": day[2:4]}
        return Cover(
            *(plan.name, self.org.root.name, "[Project number]", "[Project]"),
            number=numbering.stem(spec.naming, slots, 1).rpartition("/")[2],
            revision=1,
            date=day,
            author="[Preparer]",
            status="SAMPLE",
            reviewer="[Reviewer]",
            accepted=day,
            signatures=tuple(Signature(one.name, f"[{one.name}'s name]", day) for one in plan.review),
        )

    def prove(self, plan: Plan, spec: Spec, evaluation: Evaluation, tagged: Tagged) -> None:
        """Fills the template with the example's values, and refuses it unless that gives its text and numbers."""
        taken = tagged.taken.get
        if (day := taken("doc.date")) and not proof.could_write(plan, day):
            raise Refused(f'The example is dated "{day}", which "{plan.date_format}" does not write.')
        signatures = tuple(
            Signature(one.name, name, taken(f"signature.{at}.date", ""))
            for at, one in enumerate(plan.review, 1)
            if (name := taken(f"signature.{at}.name"))
        )
        cover = Cover(
            *(plan.name, self.org.root.name, taken("project.key", ""), taken("project.name", "")),
            number=taken("doc.number", ""),
            date=taken("doc.date", ""),
            author=taken("doc.author", ""),
            status=ACCEPTED,
            reviewer=taken("signature.1.name", ""),
            accepted=taken("signature.1.date", ""),
            signatures=signatures,
        )
        signed: dict[str, Any] = {one.key: taken(one.key, "") for one in plan.fields if one.reviewer}
        filled = laid_out(spec, evaluation, cover, signed, None)
        read = as_read(spec, evaluation, cover, signed)
        added = {
            key for place in plan.places for key in NAMED.findall(place.instead) if key in spec.by_name()
        }
        expected = [
            NAMED.sub(lambda named: str(read[named[1]]) if named[1] in added else named[0], text)
            for text in tagged.expected
        ]
        texts, mark = isolated.numbered(filled), f"Verdict: {evaluation.verdict.upper()}"
        texts = [one for one in texts if one != mark or mark in expected]  # code heads a failed one with it
        if found := proof.differences(expected, texts):
            has_sections = any(one.type == "section" for one in plan.fields)
            raise Refused(" ".join(found), _ONE_CLAUSE if has_sections else "")


def _is_distinct(name: str) -> bool:
    """A project may be called Audit, which any letter can say."""
    return len(name) > 3 and not name.isdigit() and (" " in name or not name.isalpha())
