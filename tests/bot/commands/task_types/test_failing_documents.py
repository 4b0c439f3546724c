"""A failed document neither says nor shows what holds only on a pass."""

import io

import docx
import pytest
import xlsxwriter
from docx.shared import Mm, RGBColor

from bot.commands.deliverables.revisions import laid_out
from bot.commands.task_types.building import Builder
from storage.documents.examples import isolated
from storage.documents.examples.plan import Plan
from storage.documents.writers.content import Cover
from storage.documents.writers.pictures import key_of
from storage.documents.writers.sheet_cells import Book
from storage.documents.writers.word_parts import element
from storage.task_drafts import Content
from tests.bot.commands.task_types.test_examples import LINE, ORG, builder_for
from tests.bot.commands.task_types.test_verdict_places import RULES
from tests.support import examples
from tests.support.deliverable_firm import words_in, write_firm
from tests.support.world import HARBOR, LEAD, QUALITY, verdict
from tree.deliverables.evaluation import evaluate
from tree.errors import Refused

SAFE, UNSAFE = "Hoist MH-1 held the load and is safe to operate.", "[item] is not certified."
LOAD = {"key": "load", "label": "Load", "type": "number", "optional": True, "example": ["1260"]}
CHECKS = [{"name": "Proof", "test": "load >= 1250"}]


@pytest.fixture
def firm_file(tmp_path, share):
    return write_firm(tmp_path, share)


def certificate():
    document = docx.Document()
    document.add_paragraph("Item: Hoist MH-1. Load: 1260")
    box = document.add_table(1, 1).cell(0, 0)
    box._tc.get_or_add_tcPr().append(element("shd", val="clear", fill="C6EFCE"))
    box.paragraphs[0].add_run("SOUND").font.color.rgb = RGBColor(0, 140, 0)
    said = document.add_paragraph("We tested it. Hoist MH-1 held the load and is ")
    said.add_run("safe to operate.").bold = True
    said.add_run(" Keep this page.")
    document.add_picture(examples.picture("JPEG", "navy"), Mm(40))
    return examples.saved(document)


def plan(paragraphs):
    at = examples.placing(paragraphs)
    photo = {"key": "view", "label": "View", "type": "photo", "optional": True}
    places = [*at("item", "Hoist MH-1"), *at("load", "1260"), {"field": "view", "first": 4}]
    return {
        "name": "Certificate",
        "fields": [{"key": "item", "label": "Item"}, LOAD, photo],
        "checks": CHECKS,
        "places": [*places, at("verdict", "SOUND")[0] | {"instead": "SOUND / UNSOUND"}],
        "claims": [{"first": 3, "text": SAFE, "otherwise": UNSAFE}],
    }


@pytest.fixture(scope="module")
def builder():
    return builder_for(certificate())


@pytest.fixture(scope="module")
def built(builder):
    return builder.built(Plan(**plan(builder.lines)))


def made(spec, photos=None, **values):
    return laid_out(spec, evaluate(spec, values, RULES), Cover(), {}, photos)


@pytest.mark.parametrize(
    ("load", "sentence", "word", "colours"),
    [
        ("1300", "Sling held the load and is safe to operate.", "SOUND", ("008C00", "C6EFCE")),
        ("900", "Sling is not certified.", "UNSOUND", ("8C0000", "EFC6C6")),
        ("", "", "INCOMPLETE", ("8C0000", "EFC6C6")),
    ],
)
def test_the_sentence_and_the_colours_follow_the_verdict(built, load, sentence, word, colours):
    document = docx.Document(io.BytesIO(made(built.spec, item="Sling", load=load)))
    assert f"We tested it. {sentence} Keep this page." in [one.text for one in document.paragraphs]
    box = document.tables[0].cell(0, 0)
    assert (
        box.text == word
        and tuple(box._tc.xpath(".//w:color/@w:val") + box._tc.xpath(".//@w:fill")) == colours
    )


def test_a_photo_keeps_within_the_size_of_the_examples(built):
    photos = {key_of("a.jpg"): examples.picture("JPEG", "red").getvalue()}
    [photo] = docx.Document(io.BytesIO(made(built.spec, photos, item="Sling", view="a.jpg"))).inline_shapes
    assert (round(photo.width.mm), round(photo.height.mm)) == (40, 20)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"text": "is fine"}, "does not say"),
        ({"text": "MH-1 held"}, "only part of a place"),
        ({"holds_on": "fail"}, "but the filled template says"),
        ({"otherwise": "Hoist MH-1 failed."}, "is from the example"),
    ],
)
def test_a_wrong_claim_is_refused(builder, change, why):
    wrong = plan(builder.lines)
    wrong["claims"][0] |= change
    with pytest.raises(Refused, match=why):
        builder.built(Plan(**wrong))


def test_a_forms_sentence_and_colours_follow_the_verdict():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        page, green = book.add_worksheet(), book.add_format({"font_color": "#008C00"})
        page.write_column("A1", ["[Load]", "Fit for use.", "Our motto"], green)
    content = Content(example=isolated.cleaned_form("a.xlsx", file.getvalue())[0], is_form=True)
    builder = Builder(ORG, LINE, content, 1_800_000_000)
    at = examples.placing(builder.lines)
    claim = {"first": at("", "Fit")[0]["first"], "text": "Fit for use.", "otherwise": "Unfit at [load]."}
    built = builder.built(
        Plan(name="Tag", fields=[LOAD], checks=CHECKS, places=at("load", "[Load]"), claims=[claim])
    )
    assert "[On a pass: Fit for use.] [On a fail: Unfit at [Load].]" in built.spec.xlsx.words
    assert built.opposite
    for load, words, colour in (("1300", "Fit for use.", "FF008C00"), ("900", "Unfit at 900.", "FF8C0000")):
        book = Book(made(built.spec, load=load))
        cells = [book.sheets[0].cells["A", row] for row in (2, 3)]
        looks = (book.styles.find("{*}cellXfs")[int(one.get("s"))] for one in cells)
        fonts = (book.styles.find("{*}fonts")[int(one.get("fontId"))] for one in looks)
        assert book.text(cells[0]) == words
        assert [one.find("{*}color").get("rgb") for one in fonts] == [colour, "FF008C00"]


async def test_the_lead_and_the_approver_see_a_pass_and_a_fail(acme, bare_office):
    office, slack = bare_office, bare_office.slack
    office.claude.default = verdict()
    office.claude.script(examples.drafts(plan))
    files = [slack.file("hoist.docx", certificate())]
    await slack.mention(LEAD, HARBOR, "Make a task type from this: our certificate", files=files)
    card = await office.card(LEAD, "Draft for")
    assert SAFE in card.shown and "is not certified" in card.shown
    [asked] = [one for one in office.claude.requests if "output_config" in one]
    assert "claims" in asked["output_config"]["format"]["schema"]["required"]
    await slack.click(LEAD, card, "Propose it")
    proposal = await office.card(QUALITY, "[On a pass: SOUND] [On a fail: UNSOUND]")
    assert "[On a fail: [Item] is not certified.]" in proposal.shown
    await office.click(QUALITY, proposal, "Show a pass and a fail")
    await office.card(QUALITY, "are in your direct messages")
    sent = {file.name: words_in(file.data) for file in slack.files.values()}
    for name in ("sample-TD", "passing-P", "failing-TD", "failing-P"):
        [words] = [words for file, words in sent.items() if file.startswith(name)]
        assert ("safe to operate" in words, "is not certified" in words) == (
            "fail" not in name,
            "fail" in name,
        )
    [id] = {name[8:-5] for name in sent if name.startswith("failing-P")}
    assert "no proposal" in office.cli.refused("--as", "geo-lead", "task", "sample", "--proposal", "junk")
    assert "that you can see" in office.cli.refused("--as", "chemist", "task", "sample", "--proposal", id)
