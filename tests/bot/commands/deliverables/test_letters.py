"""From chat to the project's folder: letterheads, photos, PDFs, workbooks, and an answer made into a memo."""

import json
import zipfile

import docx
import pytest
import yaml

from storage.documents.writers import pdf
from storage.documents.writers.pictures import photos_in
from storage.documents.writers.sheet_cells import Book
from tests.fakes.claude import Use
from tests.support import quick_yaml, templates
from tests.support.deliverable_firm import accept, attached, cards, words_in, write_firm
from tests.support.world import CHECKER, HARBOR, LEAD, TECH, in_days
from tree.errors import Refused

VISIT = """
naming: Reports/V-{NNN}
fields: [{key: fee, format: "$#,##0.00"}, {key: site, type: photo}, {key: seal, reviewer: true, optional: true}]
"""
ANSWER = "# Test 4\nIt is **too loose** [R-30 v1].\n\n- Roll it again."


@pytest.fixture
def firm_file(tmp_path, share):
    path = write_firm(tmp_path, share)
    (tmp_path / "form.xlsx").write_bytes(templates.form())
    firm = yaml.load(path.read_text(), yaml.CSafeLoader)
    firm["lines"][0]["tasks"] += [
        {"key": "visit", "deliverable": quick_yaml.load(VISIT)},
        {
            "key": "fee-note",
            "deliverable": quick_yaml.load(templates.INVOICE) | {"naming": "Reports/F-{NNN}"},
        },
    ]
    path.write_text(yaml.dump(firm, Dumper=yaml.CSafeDumper))
    return path


def fill(cli, task, values, *more):
    return cli.ok("--as", "tech", "fill", task, "26GT301", json.dumps(values), *more)["answer"]


async def test_a_letterhead_is_set_from_chat_and_an_answer_becomes_a_memo_on_it(office, share):
    await office.slack.mention(
        LEAD, HARBOR, "letterhead", files=[office.slack.file("h.docx", templates.letterhead())]
    )
    await office.slack.until(lambda: office.cli.sql("SELECT id FROM proposals"), 20)
    [(proposal,)] = office.cli.sql("SELECT id FROM proposals")
    assert "which says: Birch & Vale" in office.cli("proposal", proposal).out
    await office.run("--as", "quality", "approve", proposal, "--unchecked")

    office.claude.script(ANSWER, "It is too loose, by one point.")
    answer = await office.ask(TECH, HARBOR, "Is test 4 good?")
    [(id,)] = office.cli.sql("SELECT id FROM answers")
    await office.click(TECH, answer, "Make a document")
    [draft] = await attached(office, HARBOR, answer.thread)
    assert draft.name == "26GT301-memo-001_r1_draft.docx" and "Birch & Vale" in words_in(draft.data)
    assert "Subject\nTest 4\n\nIt is too loose.\nRoll it again." in words_in(draft.data)
    await office.slack.until(lambda: "Made into a document" in answer.shown)
    assert "a document already" in office.cli.refused("--as", "tech", "make", "document", id)

    memo = (await cards(office, HARBOR, answer.thread, 2))[1]
    await office.slack.submit(
        CHECKER, await office.form(CHECKER, memo, "Return"), {"What should change?": "How far?"}
    )
    await office.click(TECH, (await cards(office, HARBOR, answer.thread, 3))[2], "Make a document")
    second = (await cards(office, HARBOR, answer.thread, 4))[3]
    assert "memo-001, revision 2" in second.shown and "with Claude" in second.shown
    assert "Accepted." in (await accept(office, CHECKER, second)).shown
    assert office.cli.ok("audit", "verify")["entries"]


async def test_a_photo_from_the_thread_must_be_opened_like_any_file(office, share):
    (share.harbor / "b.jpg").write_bytes(templates.photo("gray"))
    named = [
        Use("tasks_deliver", {"fields": {"fee": "9", "site": path}})
        for path in ("b.jpg", "b.jpg", "attached/a.jpg")
    ]
    office.claude.script(*named)
    files = [office.slack.file("a.jpg", templates.photo())]
    sent = await office.slack.mention(TECH, HARBOR, "A visit, please. The fee is 9.", files=files)
    [card] = await cards(office, HARBOR, sent.ts)
    assert "Claude named b.jpg, but did not open it" in card.shown
    await office.slack.mention(TECH, HARBOR, "Use mine.", sent.ts)
    [draft] = await attached(office, HARBOR, sent.ts)
    assert len(photos_in(draft.data)) == 1


def test_a_photo_outlives_its_file_and_a_pdf_is_filed_recalled_and_in_evidence(
    scanned, share, monkeypatch, tmp_path
):
    monkeypatch.setattr(pdf, "is_installed", lambda: True)
    (source := share.harbor / "a.jpg").write_bytes(templates.photo())
    first = fill(scanned, "visit", {"fee": "12500", "site": "a.jpg"})
    source.unlink()
    second = fill(scanned, "visit", {"fee": "13000"}, "--revises", first)
    scanned.ok("--as", "checker", "accept", second)
    assert share.filed()[1:] == ["V-001_r2_accepted.docx", "V-001_r2_accepted.pdf", "V-001_r2_draft.docx"]
    draft, accepted = ((share.reports / name).read_bytes() for name in share.filed()[:2])
    assert photos_in(accepted) == photos_in(draft) != {} and "$13,000.00" in words_in(accepted)
    monkeypatch.chdir(tmp_path)
    scanned.ok("--as", "auditor", "evidence", second)
    [pack] = tmp_path.glob("*.zip")
    assert any(name.endswith("accepted.pdf") for name in zipfile.ZipFile(pack).namelist())

    def fail(document):
        raise Refused("the converter failed on it.")

    monkeypatch.setattr(pdf, "converted", fail)
    scanned.ok("--as", "checker", "rule", "recall", "R-30", "1", "Look again.")
    assert "has no PDF" in scanned.refused("--as", "tech", "download", second, "pdf")
    assert "No PDF was made" in scanned("--as", "checker", "accept", second).out
    assert "V-001_r2_accepted_after_recall.docx" in share.filed() and scanned.ok("audit", "verify")


def test_an_edited_letter_is_stamped_on_its_letterhead(scanned, share):
    (share.harbor / "a.jpg").write_bytes(templates.photo())
    id = fill(scanned, "visit", {"fee": "12500", "site": "a.jpg"})
    edited = docx.Document(path := share.reports / "V-001_r1_draft.docx")
    edited.add_paragraph("With thanks.")
    edited.save(path)
    second = scanned.ok("--as", "tech", "submit", id)["answer"]
    scanned.ok("--as", "checker", "accept", second, "--values", "{seal: S-9}")
    words = words_in(share.reports / "V-001_r2_accepted.docx")
    assert all(
        one in words
        for one in ("ACCEPTED", "V-001, revision 2", "Accepted by\nchecker", "Seal\nS-9", "thanks")
    )
    assert "DRAFT" not in words


def test_a_swapped_photo_is_listed_and_so_is_its_loss(scanned, share):
    (share.harbor / "a.jpg").write_bytes(templates.photo())
    id = fill(scanned, "visit", {"fee": "12500", "site": "a.jpg"})
    edited = docx.Document(path := share.reports / "V-001_r1_draft.docx")
    edited.save(share.harbor / "resaved.docx")
    [photo] = [one for one in edited.part.package.iter_parts() if "photo-" in one.partname]
    photo._blob = templates.photo("gray")
    edited.save(path)
    other = scanned("--as", "tech", "submit", id, "--path", "resaved.docx").out
    assert "drops the edits" in other and "New or altered: picture 1" in other
    third = scanned.ok("--as", "tech", "submit", "V-001", "--path", f"Reports/{path.name}")["answer"]
    [(body,)] = scanned.sql(f"SELECT body FROM deliverables WHERE id = '{third}'")
    assert json.loads(body)["cover"]["changes"] == [
        "New or altered: picture 1",
        "No longer there as it was: picture 1",
    ]


async def test_a_photo_that_came_with_fill_can_be_named_in_the_form(office, share):
    files = [office.slack.file("a.jpg", templates.photo())]
    await office.slack.mention(TECH, HARBOR, "fill visit", files=files)
    form = await office.form(TECH, await office.card(TECH, "give its name"), "Yes")
    await office.slack.submit(TECH, form, dict(zip(form.inputs, ("9", "a.jpg"), strict=True)))
    await office.slack.until(lambda: office.cli.sql("SELECT 1 FROM filings"))
    await office.settled()
    assert len(photos_in((share.reports / "V-001_r1_draft.docx").read_bytes())) == 1

    [(thread,)] = office.cli.sql("SELECT thread FROM requests JOIN deliverables USING (id)")
    office.claude.script("Noted.")
    files = [office.slack.file("a.jpg", templates.photo("gray"))]
    await office.slack.mention(TECH, HARBOR, "The van", thread, files=files)
    await office.slack.until(lambda: office.claude.requests)
    await office.settled()
    assert "-a.jpg)" in str(office.claude.requests[-1]["messages"])  # the document's photo keeps its name


def test_a_workbook_is_accepted_and_an_edited_one_is_stamped(scanned, share):
    def texts(name):
        book = Book((share.reports / name).read_bytes())
        return {place: text for place, cell in book.sheets[0].cells.items() if (text := book.text(cell))}

    id = fill(scanned, "fee-note", {"client": "Kestrel", "due": in_days(9), "items": "Audit | 8 | 100"})
    scanned.ok("--as", "checker", "accept", id, "--values", "{partner: Ana}")
    signed = texts("F-001_r1_accepted.xlsx")
    assert signed["B", 13] == "Ana" and "Accepted by checker" in signed["A", 15]
    sheet = Book((share.reports / "F-001_r1_accepted.xlsx").read_bytes()).sheets[0]
    assert any(one.get("ref").startswith("A15:") for one in sheet.root.iter("{*}mergeCell"))
    assert float(sheet.rows[15].get("ht")) >= 30

    book = Book((path := share.reports / "F-001_r1_draft.xlsx").read_bytes())
    book.put(book.sheets[0].cells["B", 2], "Kestrel Ltd")
    path.write_bytes(book.saved())
    second = scanned.ok("--as", "tech", "submit", id)["answer"]
    scanned.ok("--as", "checker", "accept", second, "--values", "{partner: Ana}")
    words = " ".join(texts("F-001_r2_accepted.xlsx").values())
    assert all(one in words for one in ("Kestrel Ltd", "Accepted by checker", "Ana")) and "DRAFT" not in words


async def test_a_memo_from_an_accepted_answer_can_be_edited_and_is_erased_with_it(office):
    office.claude.script("Under R-30 it fails.")
    sent = await office.slack.say(TECH, dm := office.slack.dm(TECH), "Is test 4 of 26GT301 good?")
    await office.reply(dm, sent.ts)
    [(id,)] = office.cli.sql("SELECT id FROM answers")
    office.cli.ok("--as", "checker", "accept", id)
    made = office.cli.ok("--as", "geo-lead", "make", "document", id)["answer"]
    assert "It names R-30, which a client will not know" in office.cli("why", made).out
    assert "had a hand" in office.cli.refused("--as", "geo-lead", "accept", made)
    fill(office.cli, "/memo", {"text": "It fails."}, "--revises", made)
    await office.settled()
    office.cli.ok("--as", "owner", "erase", "--answer", id, "--yes")
    assert office.cli.sql("SELECT count(*) FROM filings") == [(0,)] and office.cli.ok("audit", "verify")
