"""Puts a template's tags where a plan says that each field goes."""

import re
from base64 import b64encode
from collections import defaultdict
from copy import deepcopy
from itertools import pairwise, takewhile
from typing import Any

from docx.oxml.ns import qn
from docx.shared import Emu

from storage.documents.examples.claims import around, read_out, span_of
from storage.documents.examples.cleaning import prune, rename_hidden_names
from storage.documents.examples.closing import keep_closing
from storage.documents.examples.numbers import Numbers
from storage.documents.examples.package import (
    Package,
    drop_picture,
    find,
    own,
    pictures_in,
    put,
    remove,
    text_element,
    text_of,
)
from storage.documents.examples.plan import BUILT_IN, FIXED, NAMED, SIGNATURE, Claim, Place, Plan, Tagged
from storage.documents.writers.signature_slots import SLOT
from storage.documents.writers.word_parts import element
from tree.deliverables.verdict_words import is_passing
from tree.errors import Refused

JOINER = "\u2060"  # after a brace, it keeps the example's own words from being read as a tag
_TAG = re.compile(r"\{\{ *(.*?) *\}\}|\{%.*?%\}")
_OWN = {
    "doc.date": "Date",
    "doc.number": "Document number",
    "doc.author": "Preparer",
    "doc.status": "Status",
    "doc.title": "Title",
    "doc.revision": "Revision",
    "doc.firm": "Firm",
    "doc.editors": "Editors",
    "doc.reviewer": "Reviewer",
    "doc.accepted": "Day of signing",
    "project.name": "Project",
    "project.key": "Project number",
    "verdict": "Verdict",
    "row.verdict": "Row's verdict",
    "one.step": "Step",
    "one.name": "Signer",
    "one.date": "Day of signing",
}
# A letterhead has the status once for each of its looks, and prints one.
_STATUS = re.compile(r"\{% if doc\.status == .*\{\{ doc\.status \}\}\{% endif %\}")
_MARKS = re.compile(r"[^\w\t\n]+")
_SEPARATOR = re.compile(r" *[,;/|·–—-] *")
# Only these words go with a signer unasked. Any others may be the letter's own.
_LINK = re.compile(r"[ ,(–—-]*(?:on|at|as|dated|date:|signed(?: on)?) +", re.IGNORECASE)
_LABEL = re.compile(
    r" *(?:(?:counter)?signed|approved|checked|reviewed|authori[sz]ed)(?: by:?|:) +", re.IGNORECASE
)
_CAPITALS = "|upper"
_HEADING = "## "
_EACH_SIGNATURE = "for one in doc.signatures"
_OTHER_SIGNATURE = "{{ one.step }}: {{ one.name }}, {{ one.date }}"


def inert(text: str) -> str:
    return text.replace("{", "{" + JOINER)


def described(package: Package, plan: Plan, unprinted: str = "") -> tuple[list[str], list[str], list[str]]:
    """A template's `fixed`, `words` and `always`, as `Tagged` has them. One line may be `unprinted`."""
    labels = _OWN | {re.sub(r"^\w+\.", "row.", name): one.label for name, one in plan.by_name().items()}
    texts = [text_of(one) for _, one in package.paragraphs()]

    def label(tag: re.Match[str]) -> str:
        return f"[{labels.get(tag[1].partition('|')[0], tag[1])}]" if tag[1] else ""

    printed = (_STATUS.sub("{{ doc.status }}", text) for text in texts if text != unprinted)
    read = [read_out(SLOT.sub(r"[\1's \2]", text)) for text in printed]
    words, always = ([text for one in read if (text := _TAG.sub(label, one[at]).strip())] for at in (0, 1))
    return [_TAG.sub("\n", text) for text in texts], words, always


class Tagging:
    """`is_template` says that the file is one already: its tags then stay."""

    def __init__(self, package: Package, plan: Plan, is_template: bool) -> None:
        self.package, self.plan, self.is_template = package, plan, is_template
        self.fields = plan.by_name()
        self.kinds, self.paragraphs = zip(*package.paragraphs(), strict=True)
        self.texts = [text_of(one) for one in self.paragraphs]
        self.expected = list(self.texts)
        self.counted = Numbers(package)
        self.numbers = {one: at for at, one in enumerate(self.paragraphs)}
        self.taken: dict[str, str] = {}
        self.spans: dict[int, list[tuple[int, int, Place]]] = defaultdict(list)
        self.whole: set[int] = set()  # paragraphs that one tag stands for, or that go
        self.claims: dict[int, list[tuple[int, int, str, str]]] = defaultdict(
            list
        )  # with the tags around each
        self.picture_sizes = [find(one, ".//wp:extent[..//a:blip]")[:1] for one in self.paragraphs]

    def tagged(self, private: list[str]) -> Tagged:
        before, faults = self.pictures(), []
        for place in sorted(self.plan.places, key=lambda place: (-len(place.text), place.text.isupper())):
            try:
                self.locate(place)
            except Refused as refusal:
                faults.append(f"{place.field} in paragraph {place.first}: {refusal}")
        for claim in () if faults else self.plan.claims:
            try:
                self.locate_claim(claim)
            except Refused as refusal:
                faults.append(f"The claim in paragraph {claim.first}: {refusal}")
        if faults:
            raise Refused(" ".join(faults[:20]))
        cut = {self.paragraphs[at] for at in self.whole if self.texts[at] and not self.expected[at]}
        counted = Numbers(self.package, cut) if cut else self.counted
        renumbered = not counted.labels.items() <= self.counted.labels.items()
        for at in self.spans:
            self.tie_punctuation(at)
        self.drop_pictures()
        if not self.is_template:
            signed = (one.first for one in self.plan.places if SIGNATURE.fullmatch(one.field))
            keep_closing(self.package.document.element.body, [self.paragraphs[at - 1] for at in signed])
        for at in range(len(self.paragraphs)):
            self.tag_words(at)
        for place in self.plan.places:
            if not place.text:
                self.tag_paragraphs(place)
        for table in self.plan.fields:
            self.repeat_rows(table.key)
        prune(self.package)
        rename_hidden_names(self.package, private)
        unprinted = _OTHER_SIGNATURE if self.places_every_signer() else ""
        fixed, words, always = described(self.package, self.plan, unprinted)
        if self.is_template:
            self.narrow_other_signatures()
        else:
            self.add_other_signatures()
        left = {one for _, one in self.package.paragraphs()}
        expected = [
            counted.shown(one, text)
            for text, kind, one in zip(self.expected, self.kinds, self.paragraphs, strict=True)
            if one in left or not kind.endswith("notes")  # a note goes with the words that it was on
        ]
        data, kept = b64encode(self.package.saved()).decode(), self.pictures()
        return Tagged(data, expected, self.taken, fixed, words, always, kept, before - kept, renumbered)

    def pictures(self) -> int:
        return sum(len(pictures_in(one)) for _, one in self.package.paragraphs())

    def drop_pictures(self) -> None:
        """A picture may be the client's site or a scanned signature, so only those that were named stay."""
        for at, paragraph in enumerate(self.paragraphs):
            for picture in pictures_in(paragraph) if at + 1 not in self.plan.keep_pictures else ():
                drop_picture(picture)

    def tag(self, place: Place) -> str:
        if place.field == FIXED:
            return self.worded(place.instead)
        if self.plan.is_verdict(place.field):
            return self.verdict_tag(place)
        if place.field in BUILT_IN:
            return f"{{{{ {place.field}{_CAPITALS if self.is_in_capitals(place) else ''} }}}}"
        if (signed := SIGNATURE.fullmatch(place.field)) and not self.plan.review and signed[1] == "1":
            words = f"{{% if doc.reviewer %}}{inert(place.text)}{{% endif %}}"
            return {"name": "{{ doc.reviewer }}", "date": "{{ doc.accepted }}", "step": "", "words": words}[
                signed[2]
            ]
        if signed and int(signed[1]) <= len(self.plan.review):
            test = f'{{% if one.step == "{self.plan.review[int(signed[1]) - 1].name}" %}}'
            shown = inert(place.text) if signed[2] == "words" else f"{{{{ one.{signed[2]} }}}}"
            return f"{{% {_EACH_SIGNATURE} %}}{test}{shown}{{% endif %}}{{% endfor %}}"
        if place.field not in self.fields or self.fields[place.field].type == "table":
            raise Refused("there is no such field, column or review step.")
        table, _, key = place.field.rpartition(".")
        key += _CAPITALS if self.is_in_capitals(place) else self.photo_size(place)
        return f"{{{{ row.{key} }}}}" if table else f"{{{{ {key} }}}}"

    def photo_size(self, place: Place) -> str:
        """The filter that keeps a photo within the size of the example's."""
        is_photo = self.fields[place.field].type == "photo" and not self.is_template
        sizes = self.picture_sizes[place.first - 1 : max(place.first, place.last)] if is_photo else []
        for [size] in filter(None, sizes):
            width, height = (max(round(Emu(int(size.get(side))).mm), 1) for side in ("cx", "cy"))
            return f"|within({width}, {height})"
        return ""

    def verdict_tag(self, place: Place) -> str:
        """The computed verdict, in the example's own case or words."""
        name = "row.verdict" if "." in place.field else "verdict"
        text = place.text or "".join(self.texts[place.first - 1 : place.first]).strip()
        if not place.instead:
            case = "|capitalize" if text.istitle() else "|lower" if text.islower() else ""
            return f"{{{{ {name}{case if text.isalpha() else ''} }}}}"
        passed, _, failed = (inert(one.strip()) for one in place.instead.partition(" / "))
        if not (passed and failed) or passed == failed or is_passing(failed):
            raise Refused("give its words for a pass and then for a fail, as in Complies / Does not comply.")
        return (
            f'{{% if {name} == "pass" %}}{passed}{{% elif {name} == "fail" %}}{failed}'
            f"{{% else %}}{{{{ {name} }}}}{{% endif %}}"
        )

    def is_in_capitals(self, place: Place) -> bool:
        """Whether it has in capitals a name, or what the field's example, choices or other places do not."""
        text = place.text or "".join(self.texts[place.first - 1 : place.first]).strip()
        if place.field in ("project.name", "doc.author"):
            return text.isupper() and " " in text  # one word may be initials
        if not (field := self.fields.get(place.field)) or field.type not in ("text", "choice"):
            return False
        others = (one.text for one in self.plan.places if one.field == place.field)
        return any(one.upper() == text != one for one in (*field.example, *field.choices, *others))

    def worded(self, text: str) -> str:
        return NAMED.sub(self.tag_in_wording, inert(text))

    def tag_in_wording(self, named: re.Match[str]) -> str:
        one = self.fields.get(named[1])
        if one and one.type == "table":
            raise Refused("a table cannot be added to the wording. Make it a section.")
        return f"{{{{ {one.key} }}}}" if one else named[0]

    def is_column(self, place: Place) -> bool:
        return "." in place.field and (place.field in self.fields or self.plan.is_verdict(place.field))

    def locate(self, place: Place) -> None:
        self.tag(place)
        if not (0 < place.first <= len(self.texts) and place.last <= len(self.texts)):
            raise Refused("there is no such paragraph.")
        at = place.first - 1
        if not place.text:
            inside = {self.numbers[one] for block in self.blocks(place) for one in block.iter(qn("w:p"))}
            if inside & (self.whole | self.spans.keys()):
                raise Refused("another place lies in those paragraphs.")
            self.whole |= inside
            self.taken.setdefault(place.field, self.prose(place, sorted(inside)))
            for number in inside if place.field == FIXED else ():
                self.expected[number] = place.instead if number == at else ""
            return
        text = place.text.replace("\xa0", " ")
        before = r"(?<!\w)(?<!\d[.,])" if text[0].isalnum() and text[0].isascii() else ""
        after = r"(?!\w|[.,]\d)" if text[-1].isalnum() and text[-1].isascii() else ""
        found = [one.span() for one in re.finditer(before + re.escape(text) + after, self.texts[at])]
        if not found:
            raise Refused(f'it does not say "{text[:80]}".')
        free = [(a, b) for a, b in found if all(b <= c or d <= a for c, d, _ in self.spans[at])]
        rivals = [one for one in self.plan.places if (one.first, one.text) == (place.first, place.text)]
        # Where two fields have the same words in one paragraph, they take them in turn.
        free = free[:1] if len({one.field for one in rivals}) > 1 else free
        self.spans[at] += [(start, end, place) for start, end in free]
        if place.field in BUILT_IN or not self.is_in_capitals(place):
            self.taken.setdefault(place.field, text)

    def locate_claim(self, claim: Claim) -> None:
        """It may hold places. In a table's repeated row, it follows that row's verdict."""
        at = claim.first - 1
        if not 0 <= at < len(self.texts) or at in self.whole:
            raise Refused("there is no such paragraph, or a place takes the whole of it.")
        start, end = span_of(claim, self.texts[at])
        cuts = any(a < edge < b for a, b, _ in self.spans.get(at, ()) for edge in (start, end))
        if cuts or any(a < end and start < b for a, b, *_ in self.claims[at]):
            raise Refused("it overlaps another claim, or holds only part of a place.")
        judged = tuple(f"{one.each}." for one in self.plan.checks if one.each)
        columns = (one.first - 1 for one in self.plan.places if one.field.startswith(judged))
        rows = [row for number in columns for row in find(self.paragraphs[number], "ancestor::w:tr[1]")]
        in_row = any(row in rows for row in find(self.paragraphs[at], "ancestor::w:tr[1]"))
        self.claims[at].append(
            (start, end, *around(claim, "row.verdict" if in_row else "verdict", self.worded))
        )

    def tie_punctuation(self, at: int) -> None:
        """Makes the punctuation around a signer's places theirs, so that it shows only once they sign."""
        for line in re.finditer(r"[^\t\n]+", self.texts[at]):
            spans = sorted(
                (one for one in self.spans[at] if one[0] < line.end() and one[1] > line.start()),
                key=lambda span: span[0],
            )
            steps = [self.step_of(place) for _, _, place in spans]
            edges = [line.start(), *(edge for span in spans for edge in span[:2]), line.end()]
            gaps = list(zip(edges[::2], edges[1::2], strict=True))
            links = self.links(at, gaps, steps)
            is_alone = len(set(steps)) == 1 and all(
                start >= end or start in links or _MARKS.fullmatch(self.texts[at], start, end)
                for start, end in gaps
            )
            for (start, end), before, after in zip(gaps, ["", *steps], [*steps, ""], strict=True):
                if start in links:
                    found: re.Match[str] | None = links[start]
                elif is_alone:
                    found = _MARKS.match(self.texts[at], start, end)
                else:  # the one after a signer's words, or else the one before them
                    marks = _SEPARATOR.finditer(self.texts[at], start, end)
                    near = (one for one in marks if (one.start() == start if before else one.end() == end))
                    found = next(near, None)
                if found and (step := (after if found.end() == end else "") or before):
                    place = Place(field=f"signature.{step}.words", first=at + 1, text=found[0])
                    self.spans[at].append((*found.span(), place))

    def links(self, at: int, gaps: list[tuple[int, int]], steps: list[str]) -> dict[int, re.Match[str]]:
        """By where they start, the gaps in a line whose words mean nothing without their signer.

        Those are a word such as "on" between two of a signer's places, and the label that begins the line of
        one who may be skipped.
        """
        if self.claims.get(at) or not any(steps):
            return {}
        found = [
            _LINK.fullmatch(self.texts[at], *gap)
            for gap, (before, after) in zip(gaps[1:-1], pairwise(steps), strict=True)
            if before and before == after
        ]
        if len(set(steps)) == 1 and self.plan.review[int(steps[0]) - 1].when:
            found.append(_LABEL.fullmatch(self.texts[at], *gaps[0]))
        return {one.start(): one for one in found if one}

    def step_of(self, place: Place) -> str:
        """The number of the review step whose signer it is for, if any."""
        signed = SIGNATURE.fullmatch(place.field)
        return signed[1] if signed and self.plan.review else ""

    def blocks(self, place: Place) -> list[Any]:
        """The paragraphs and tables from the place's first paragraph to its last."""
        first = self.paragraphs[place.first - 1]
        if self.is_column(place) or place.last <= place.first:
            return [first]
        last = self.paragraphs[place.last - 1]
        ends = [one for one in (last, *last.iterancestors()) if one.getparent() is first.getparent()]
        if not ends:
            raise Refused("its first and last paragraph must be in the same cell, or both outside any.")
        between = takewhile(lambda one: one is not ends[0], first.itersiblings())
        blocks = [first, *between, ends[0]]
        if any(find(one, ".//w:sectPr") for one in blocks):
            raise Refused("a section break lies in those paragraphs. End the place before it.")
        return blocks

    def prose(self, place: Place, numbers: list[int]) -> str:
        """Those paragraphs as a field's value."""
        if place.field not in self.fields or self.fields[place.field].type != "section":
            return "\n".join(filter(None, (self.texts[at].strip() for at in numbers)))
        blocks = self.blocks(place)
        level = self.counted.levels.get(self.clause_in(blocks))
        return "\n\n".join(filter(None, (_markdown(one, self.start_of(one, level)) for one in blocks)))

    def clause_in(self, blocks: list[Any]) -> Any:
        """The numbered clause that a section's text begins with, if it does. A list of its own is none."""
        written = [one for one in blocks if one.tag == qn("w:p") and self.texts[self.numbers[one]].strip()]
        first = next((one for one in written if _mark(one) != _HEADING), next(iter(written), None))
        if first in self.counted.levels and (not _mark(first) or self.counted.goes_on_outside(first, blocks)):
            return first
        return None

    def start_of(self, block: Any, clause_level: tuple[str, int] | None) -> str:
        """What begins it in a section's Markdown. The template numbers the clauses, and the text all else."""
        if block not in self.counted.levels:
            return _mark(block)
        if self.counted.levels[block] == clause_level:
            return ""
        return _HEADING if _mark(block) == _HEADING else f"{self.counted.labels[block]} "

    def tag_words(self, at: int) -> None:
        spans = sorted(self.spans.get(at, ()), key=lambda span: -span[0])
        text, edits = self.texts[at], [(start, end, self.tag(place)) for start, end, place in spans]
        for brace in () if self.is_template else re.finditer(r"\{", text):
            if not any(start <= brace.start() < end for start, end, _ in spans):
                edits.append((*brace.span(), inert("{")))
        for start, end, before, after in self.claims.get(at, ()):
            for edge in {start, end - 1}:  # its first and last letter carry the tags
                if not any(a <= edge < b for a, b, _ in edits):
                    edits.append((edge, edge + 1, text[edge]))
            edits = [(a, b, before * (a == start) + new + after * (b == end)) for a, b, new in edits]
        for start, end, new in sorted(edits, reverse=True):
            put(self.paragraphs[at], start, end, new)
        for start, end, place in spans:
            if place.field == FIXED:
                self.expected[at] = self.expected[at][:start] + place.instead + self.expected[at][end:]

    def tag_paragraphs(self, place: Place) -> None:
        blocks = self.blocks(place)
        kind = self.fields[place.field].type if place.field in self.fields else ""
        paragraphs = [one for one in blocks if one.tag == qn("w:p")]
        written = [one for one in paragraphs if text_of(one).strip()] or paragraphs
        # An address keeps the space under its last line, and a section the look of its ordinary text.
        host = (
            next((one for one in written if not _mark(one)), written[0]) if kind == "section" else written[-1]
        )
        if kind == "section" and (clause := self.clause_in(blocks)) is not None:
            host = clause
        elif kind == "section" and _mark(host):
            remove(host, "w:pPr/w:numPr | w:pPr/w:pStyle | w:pPr/w:ind")
        if kind == "lines":
            remove(host, "w:pPr/w:jc[@w:val='both']")
        longest = max(own(host, qn("w:t")), key=lambda text: len(text.text or ""), default=None)
        look = [] if longest is None else find(longest, "../w:rPr")
        for run in find(host, "*[not(self::w:pPr)]"):
            if not (find(run, "w:br[@w:type='page']") and not find(run, "w:t")):
                host.remove(run)
        host.insert(len(find(host, "w:pPr")), element("r", *look, text_element(self.tag(place))))
        is_last = not find(blocks[-1], "following-sibling::w:p")
        stays = self.tag(place) or is_last or find(host, ".//w:sectPr")
        for block in blocks:
            if block is not host or not stays:
                block.getparent().remove(block)

    def repeat_rows(self, table: str) -> None:
        """Keeps the first row of the example's table, in a loop, and drops the rows after it."""
        places = [
            one for one in self.plan.places if self.is_column(one) and one.field.startswith(f"{table}.")
        ]
        if not places:
            return
        rows = {self.row_of(place.first, table) for place in places}
        if len(rows) > 1:
            raise Refused(f"The columns of {table} must all be placed in its first row of values.")
        [row] = rows
        if self.is_template:
            return
        last = self.row_of(max(max(place.first, place.last) for place in places), table)
        if last.getparent() is not row.getparent():
            raise Refused(f"The first and the last row of {table} must be in one table.")
        for later in list(row.itersiblings())[: row.getparent().index(last) - row.getparent().index(row)]:
            row.getparent().remove(later)
        has_prose = any(
            self.fields[one.field].type == "section" for one in places if one.field in self.fields
        )
        if not has_prose and not find(row, "w:trPr/w:cantSplit"):  # Word cuts off a whole row at a page's end
            row.get_or_add_trPr().insert(0, element("cantSplit"))
        row.addprevious(_row(f"{{%tr for row in {table} %}}"))
        row.addnext(_row("{%tr endfor %}"))

    def row_of(self, number: int, table: str) -> Any:
        if not (rows := find(self.paragraphs[number - 1], "ancestor::w:tr[1]")):
            raise Refused(f"Paragraph {number} is in no table, so {table} cannot repeat there.")
        return rows[0]

    def has_no_place(self) -> str:
        """The test that a signature is of no step whose name the plan places. It is empty if there is none."""
        signed = filter(None, (SIGNATURE.fullmatch(place.field) for place in self.plan.places))
        placed = {int(one[1]) for one in signed if one[2] == "name"}
        tests = [f'one.step != "{one.name}"' for at, one in enumerate(self.plan.review, 1) if at in placed]
        return " and ".join(tests)

    def places_every_signer(self) -> bool:
        """Whether each step has a place, from the plan or already, so that the last lines print nobody."""
        tests = " ".join([self.has_no_place(), *self.texts])
        return all(f'one.step != "{one.name}"' in tests for one in self.plan.review)

    def narrow_other_signatures(self) -> None:
        """Leaves the signers who now have a place out of a template's last lines."""
        if test := self.has_no_place():
            for line in (one for one in self.paragraphs if text_of(one) == _OTHER_SIGNATURE):
                line.addprevious(element("p", element("r", text_element(f"{{%p if {test} %}}"))))
                line.addnext(element("p", element("r", text_element("{%p endif %}"))))

    def add_other_signatures(self) -> None:
        """Ends with a line for each signer who has no place, which covers a step that is added later too."""
        test = self.has_no_place()
        lines = [f"{{%p if {test} %}}", _OTHER_SIGNATURE, "{%p endif %}"] if test else [_OTHER_SIGNATURE]
        body = self.package.document.element.body
        longest = max(find(body, "w:p/w:r/w:t"), key=lambda text: len(text.text or ""), default=None)
        look = [] if longest is None else find(longest, "../w:rPr")
        for line in (f"{{%p {_EACH_SIGNATURE} %}}", *lines, "{%p endfor %}"):
            made = element("p", element("r", *map(deepcopy, look), text_element(line)))
            body.insert(len(body) - len(find(body, "w:sectPr")), made)
        for table, following in pairwise(list(body)):  # Word needs a paragraph after a last table
            if table.tag == qn("w:tbl") and text_of(following) == f"{{%p {_EACH_SIGNATURE} %}}":
                table.addnext(element("p"))


def _row(tag: str) -> Any:
    return element("tr", element("tc", element("p", element("r", text_element(tag)))))


def _mark(paragraph: Any) -> str:
    """What begins such a paragraph in Markdown."""
    style = "".join(find(paragraph, "w:pPr/w:pStyle/@w:val")).lower()
    if style.startswith("heading"):
        return _HEADING
    return "- " if style.startswith("list") or find(paragraph, "w:pPr/w:numPr") else ""


def _markdown(block: Any, start: str) -> str:
    if block.tag == qn("w:p"):
        text = text_of(block).strip()
        return text and start + text
    rows = [
        [" ".join(" ".join(map(text_of, find(cell, ".//w:p"))).split()) for cell in find(row, "w:tc")]
        for row in find(block, "w:tr")
    ]
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [*rows[:1], ["---"] * width, *rows[1:]] if row)
