"""An example becomes a template: the tags, the proof, and what may not stay."""

import io
import json
import zipfile
from base64 import b64decode
from dataclasses import replace

import docx
import pytest
from docx.oxml import parse_xml
from PIL import Image, ImageDraw

from bot.commands.deliverables.accepted_copies import Copy, Submission
from bot.commands.deliverables.revisions import laid_out
from bot.commands.task_types.building import Builder
from bot.commands.task_types.simple import with_placeholders
from storage.documents import ocr
from storage.documents.examples import isolated, proof
from storage.documents.examples.plan import Plan
from storage.documents.writers.content import ACCEPTED, Cover, Signature
from storage.documents.writers.word import template_of
from storage.firm_file.deliverables import entry_of, spec_from_text
from storage.task_drafts import Content
from tests.support import examples
from tests.support.deliverable_firm import words_in
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.paper import on_letterhead
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org

LINE = Node("tax", "line", "Tax", "birch")
ORG = Org("birch").put(Node("birch", "org", "Birch & Vale"), LINE)


def builder_for(data):
    example, removed = isolated.cleaned("a.docx", data)
    return Builder(ORG, LINE, Content(example=example, removed=tuple(removed)), 1_800_000_000)


@pytest.fixture(scope="module")
def letter():
    return builder_for(examples.letter())


def test_nothing_of_the_client_stays_in_any_part(letter):
    assert len({name for name, _ in examples.traces(examples.letter())}) >= 10
    built = letter.built(Plan(**examples.letter_plan(letter.lines)))
    assert examples.traces(b64decode(built.spec.docx.base64)) == set()
    assert built.proved and (built.tagged.pictures_kept, built.tagged.pictures_dropped) == (1, 1)
    assert "Our fee is [Fee], payable by [Due]." in built.spec.docx.words
    assert "Our fee is £12,500.00, payable by 15 January 2027." in words_in(built.sample)


def without(plan, field, count=1):
    for _ in range(count):
        plan["places"].remove([one for one in plan["places"] if one["field"] == field][-1])


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda plan: without(plan, "client"), 'would stay in ".*VAT will be charged to Kestrel'),
        (lambda plan: without(plan, "greeting") or plan["fields"].pop(2), '"Okafor" is from the example'),
        (lambda plan: plan.update(firm_phrases=[]), '"Leeds" is from the example'),
        (lambda plan: plan.update(name="Kestrel letter"), 'would stay in "Kestrel letter'),
        (lambda plan: plan["fields"][4].update(format="£0"), "says .*£12,500.00.* but .* says .*£12500"),
        (lambda plan: plan["places"][0].update(text="BV/22"), 'it does not say "BV/22"'),
        (lambda plan: plan.update(date_format="iso"), 'dated "14 September 2026"'),
        (lambda plan: plan["places"][0].update(first=999), "no such paragraph"),
        (lambda plan: plan["review"][0].update(name='"%}{{ x'), "no quotation mark"),
    ],
)
def test_a_wrong_plan_is_refused(letter, spoil, fault):
    plan = examples.letter_plan(letter.lines)
    spoil(plan)
    with pytest.raises(Refused, match=fault):
        letter.built(Plan(**plan))


def test_a_field_that_the_example_lacks_needs_new_wording(letter):
    plan = examples.letter_plan(letter.lines)
    plan["fields"].append(
        {"key": "deposit", "label": "Deposit", "type": "number", "format": "£0", "example": ["50"]}
    )
    with pytest.raises(Refused, match="no tag for deposit"):
        letter.built(Plan(**plan))
    [place] = examples.placing(letter.lines)("fixed", "to accept.")
    plan["places"].append(place | {"instead": "to accept.\nThe deposit is [deposit] [sic]."})
    built = letter.built(Plan(**plan))
    assert built.proved and "The deposit is £50 [sic]." in words_in(built.sample)


def test_a_name_is_found_inside_a_web_address_but_not_inside_a_word():
    assert list(proof.leftovers(["Tern Marine"], ["See www.ternmarine.example."], []))
    assert not list(proof.leftovers(["Stone"], ["The first milestone."], []))


def with_a_stamp():
    document, stamp = docx.Document(io.BytesIO(examples.fee_note())), Image.new("RGB", (700, 120), "white")
    ImageDraw.Draw(stamp).text((20, 30), "Issued to Kestrel", "black", font_size=56)
    stamp.save(png := io.BytesIO(), "PNG")
    document.add_picture(png)
    return document


@pytest.mark.skipif(not ocr.program(), reason="needs tesseract")
def test_a_picture_that_names_the_client_cannot_be_kept():
    note = builder_for(examples.saved(with_a_stamp()))
    plan = examples.fee_note_plan(note.lines)
    assert [number for number, _ in note.pictures] == plan["keep_pictures"][::-1]
    with pytest.raises(Refused, match='In a picture: "Kestrel"'):
        note.built(Plan(**plan))


def test_a_picture_that_is_grouped_with_a_text_box_goes_too():
    document = with_a_stamp()
    box = f"<w:txbxContent {examples.W}><w:p><w:r><w:t>Received</w:t></w:r></w:p></w:txbxContent>"
    document.inline_shapes[0]._inline.graphic.graphicData.append(parse_xml(box))
    note = builder_for(examples.saved(document))
    plan = examples.fee_note_plan(note.lines)
    built = note.built(Plan(**plan | {"keep_pictures": plan["keep_pictures"][-1:]}))
    names = zipfile.ZipFile(io.BytesIO(b64decode(built.spec.docx.base64))).namelist()
    assert sum("media" in name for name in names) == 1 and "Received" in built.spec.docx.words


def test_a_scan_on_a_blank_letterhead_goes():
    document = examples.headed()
    document.add_picture(examples.picture("JPEG", "navy"))
    paper = builder_for(examples.saved(document))
    plan = Plan(name="Note", fields=[{"key": "body", "label": "Body"}], keep_pictures=[paper.pictures[0][0]])
    built = paper.built(plan)
    assert (built.kind, built.tagged.pictures_kept, built.tagged.pictures_dropped) == ("letterhead", 1, 1)


def test_a_tables_rows_repeat_and_its_total_is_worked_out():
    note = builder_for(examples.fee_note())
    plan = examples.fee_note_plan(note.lines)
    built = note.built(Plan(**plan))
    assert built.proved and "Drawings" not in built.spec.docx.words and "$2,250.00" in words_in(built.sample)
    assert examples.traces(b64decode(built.spec.docx.base64)) == set()
    plan["fields"][2]["formula"] = "max(items.amount)"
    with pytest.raises(Refused, match=r"\$2,250.00"):
        note.built(Plan(**plan))


@pytest.mark.parametrize(
    ("name", "fault"),
    [("a.pdf", "not a Word or Excel file"), ("a.docx", "cannot be an example")],
)
def test_another_kind_of_file_is_refused(name, fault):
    with pytest.raises(Refused, match=fault):
        isolated.cleaned(name, b"%PDF-1.7")


@pytest.fixture(scope="module")
def signed_letter():
    document = examples.headed()
    for text in ("Dear Kestrel Foods,", "KESTREL FOODS", "We take 10 days.", "Yours sincerely,", ""):
        document.add_paragraph(text)
    rows = [
        ("Hannah Reid MRICS", "Marcus Vale"),
        ("Manager", "Partner"),
        ("Signed 1 May 2026", "Signed 2 May 2026"),
    ]
    examples.add_table(document, rows, None)
    builder = builder_for(examples.saved(document))
    at = examples.placing(builder.lines)
    places = [
        *at("client", "KESTREL FOODS"),
        *at("client", "Kestrel Foods"),
        at("signature.2.words", "Signed")[1],
    ]
    for step, name in enumerate(rows[0], 1):
        places += at(f"signature.{step}.name", name) + at(f"signature.{step}.date", f"{step} May 2026")
    fields, review = [{"key": "client", "label": "Client"}], [{"name": "Manager"}, {"name": "Partner"}]
    assert "body, table 1, row 3 cell 2" in [one.where for one in builder.lines]
    return builder.built(Plan(name="Terms", fields=fields, review=review, places=places)).spec


VALUES = Evaluation({}, {"client": "Tern"})
SIGNATURES = (Signature("Manager", "Ann", "2027-01-04"), Signature("Partner", "Bo", "2027-01-05"))


def test_capitals_are_kept_and_a_signers_words_go_with_their_signature(signed_letter):
    words = words_in(laid_out(signed_letter, VALUES, Cover(signatures=SIGNATURES[:1]), {}, None))
    assert "Dear Tern,\nTERN\n" in words and words.count("Signed") == 1


@pytest.mark.parametrize("block_is_kept", [True, False])
def test_an_edited_letter_is_signed_in_its_own_block_or_else_at_its_end(signed_letter, block_is_kept):
    mine = docx.Document(io.BytesIO(laid_out(signed_letter, VALUES, Cover(revision=1), {}, None)))
    mine.paragraphs[3].insert_paragraph_before("One more thing.")
    if not block_is_kept:
        mine.tables[0].cell(0, 1).text = "Somebody else"
    cover = Cover(revision=2, status=ACCEPTED, accepted="2027-01-05", editors="Jo").signed_by(SIGNATURES)
    mine.add_paragraph("P.S. Call me.")
    file = Submission(Copy("docx", examples.saved(mine)), signed_letter, VALUES, "")
    file = file._replace(file=Copy("docx", file.stamped(Cover(revision=2, editors="Jo"), {})))  # as submitted
    words = words_in(file.stamped(cover, {}))
    assert "One more thing." in words and "DRAFT" not in words
    assert ("Ann\nBo\nManager\nPartner\nSigned 2027-01-04\nSigned 2027-01-05" in words) == block_is_kept
    assert ("Review record" in words) == (ACCEPTED in words) == (not block_is_kept)


def test_a_value_whose_only_place_is_in_capitals_stays_in_capitals():
    document = examples.headed()
    for text in ("Dear Sir,", "WORKS AT THE OLD RECTORY", "JOB: KESTREL YARD"):
        document.add_paragraph(text)
    builder = builder_for(examples.saved(document))
    at = examples.placing(builder.lines)
    places = [*at("site", "THE OLD RECTORY"), *at("project.name", "KESTREL YARD")]
    fields = [{"key": "site", "label": "Site", "example": ["The Old Rectory"]}]
    spec = builder.built(Plan(name="Quote", fields=fields, places=places)).spec
    made = laid_out(spec, Evaluation({}, {"site": "Mill House"}), Cover(project_name="Weir Lane"), {}, None)
    assert "WORKS AT MILL HOUSE\nJOB: WEIR LANE" in words_in(made)


def test_brackets_whose_field_is_taken_out_stay_as_words():
    document = examples.headed()
    document.add_paragraph("Dear [Client], it is teh [sic] law [TCPA 1990].")
    builder = builder_for(examples.saved(document))
    plan = with_placeholders(Plan(name="Consent"), builder.lines, False, False)
    assert [one.label for one in plan.fields] == ["Client", "TCPA 1990"]
    for _ in range(2):  # a later change does not bring it back
        plan = with_placeholders(
            plan.model_copy(update={"fields": plan.fields[:1]}), builder.lines, False, False
        )
        assert len(plan.fields) == 1 and "[sic], [TCPA 1990]" in plan.remark
    made = laid_out(builder.built(plan).spec, Evaluation({}, {"client": "Ito"}), Cover(), {}, None)
    assert "Dear Ito, it is teh [sic] law [TCPA 1990]." in words_in(made)


def test_a_letter_from_a_sentence_takes_up_a_later_letterhead():
    plan = Plan(name="Reminder", fields=[{"key": "to", "label": "To"}], wording=["Dear [to],", "Please pay."])
    builder = Builder(ORG, LINE, Content(), 1_800_000_000)
    made = builder.built(plan).spec
    assert spec_from_text("export", json.dumps(entry_of(made)).encode(), None, None) == made
    line = replace(LINE, letterhead=template_of("new.docx", examples.saved(examples.headed("Birch Anew"))))
    later = on_letterhead(made, ORG.put(line), line)
    words = words_in(laid_out(later, Evaluation({}, {"to": "Ito"}), Cover(), {}, None))
    assert "Birch Anew" in words and "Dear Ito,\nPlease pay." in words
    with pytest.raises(Refused, match=r"no \[to\]"):
        builder.built(plan.model_copy(update={"wording": ["Please pay."]}))
