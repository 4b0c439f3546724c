"""A person's own file gets its status, revision and reviewer, and loses nothing."""

import io
import json
from dataclasses import replace

import docx
import pytest

from storage.documents.writers import markdown, stamp_word, word_isolated
from storage.documents.writers.content import ACCEPTED, DRAFT, Cover, content
from storage.documents.writers.stamp import Stamp, stamped
from tests.support.deliverable_firm import words_in
from tests.support.sample_files import saved
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.spec import Field, Spec

SPEC = Spec((Field("note", "Note"), Field("seal", "Seal", reviewer=True)))
FIRST = Cover("Site note", "Acme", number="SN_7", revision=1, author="tech")
SIGNED = replace(FIRST, revision=2, status=ACCEPTED, reviewer="Chen", accepted="2027-03-31")


def layout(cover, signed):
    return markdown.document(SPEC, content(SPEC, Evaluation({}, {"note": "See revision 1."}), cover, signed))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_markdown_is_stamped_however_it_was_saved(encoding, line_end):
    mine = (layout(FIRST, {}).decode() + "\n21 °C at noon.").replace("\n", line_end).encode(encoding)
    text = stamped(mine, "md", SPEC, SIGNED, {"seal": "*PE* 7"}, layout).decode()
    assert text.startswith("# Site note SN_7, revision 2\n\n**ACCEPTED**") and "- Seal: \\*PE\\* 7\n" in text
    assert "See revision 1." in text and "21 °C at noon." in text and "Accepted by Chen, 2027-03-31" in text


def test_an_edited_accepted_copy_names_no_earlier_reviewer():
    issued = stamped(layout(SIGNED, {"seal": "PE 7"}), "md", SPEC, SIGNED, {"seal": "PE 7"}, None)
    text = stamped(issued, "md", SPEC, replace(FIRST, revision=3), {}, layout).decode()
    assert DRAFT in text and not any(old in text for old in ("ACCEPTED", "Chen", "PE 7", "revision 2"))


def word(header, *cells, body=()):
    document = docx.Document()
    for piece in header:  # Word cuts text into runs wherever it likes
        document.sections[0].header.paragraphs[0].add_run(piece)
    for text in body:
        document.add_paragraph(text)
    for cell, text in zip(document.add_table(1, len(cells)).rows[0].cells, cells, strict=True):
        if text:
            cell.text = text
    return saved(document.save)


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (("Signed", "", "On", ""), "Signed\nChen\nOn\n2027-03-31"),
        (("Signed", "Somebody else", "On", ""), "Signed\nChen\nOn\n2027-03-31"),
        (("Depth", "", "Blows", "12"), "Depth\n\nBlows\n12\nThe line."),
    ],
)
def test_a_word_file_is_signed_in_its_own_block_or_else_at_its_end(cells, wanted):
    status, revision, reviewer, accepted = (chr(0xF0000 + n) for n in range(4))
    pattern = word([f"{status}, rev. {revision}"], "Signed", reviewer, "On", accepted)
    mine = word(["DRA", "FT – not ", "reviewed, rev. ", "1"], *cells, body=["Mine, with rev. 1 in it."])
    stamp = Stamp("SN-7", [ACCEPTED, "12", "Chen", "2027-03-31"], "The line.", edited=False)
    data = stamp_word.stamped(pattern + mine, len(pattern), json.dumps(stamp))
    assert words_in(io.BytesIO(data)) == f"ACCEPTED, rev. 12\nMine, with rev. 1 in it.\n{wanted}"


FIRM = """
key: lab
people: {ola: [slack:U0OLA], rev: [slack:U0REV]}
grants: {owner: [ola], member: [ola], reviewer: [rev]}
lines:
  - key: water
    storage_root: JOBS
    key_pattern: "{YY}B{NNN}_{Name}"
    tasks:
      - key: leg
        template: Report.
        deliverable: {LAYOUT fields: [dosed, {key: seal, reviewer: true}]}
"""


@pytest.mark.parametrize("kind", ["docx", "md"])
def test_the_accepted_copy_keeps_the_words_of_a_draft_that_would_now_be_laid_out_otherwise(
    cli, tmp_path, monkeypatch, kind
):
    jobs = tmp_path / "jobs"
    (jobs / "26B001_Spa").mkdir(parents=True)
    lines = ["{% if dosed %}It was dosed.{% else %}Not dosed.{% endif %}"]
    (tmp_path / "t.docx").write_bytes(word([], "Seal", "{{ seal }}", body=lines))
    firm = FIRM.replace("JOBS", str(jobs)).replace("LAYOUT", "docx: t.docx," if kind == "docx" else "")
    (tmp_path / "firm.yaml").write_text(firm)
    cli.ok("apply", tmp_path / "firm.yaml")
    cli.ok("scan")
    fill, document = word_isolated.fill, markdown.document
    with monkeypatch.context() as earlier:
        earlier.setattr(
            word_isolated, "fill", lambda template, values: fill(template, values | {"dosed": "yes"})
        )
        earlier.setattr(markdown, "document", lambda *given: document(*given) + b"\nIt was dosed.\n")
        cli.ok("--as", "ola", "fill", "leg", "26B001", "{dosed: no}")
    accept = ("--as", "rev", "accept", cli.sql("SELECT id FROM answers")[0][0], "--values", "{seal: S-1}")
    if kind == "docx":
        held = cli(*accept)
        assert held.status == 1 and "Not dosed." in held.out + held.err
        accept += ("--anyway",)
    cli.ok(*accept)
    [copy] = jobs.rglob("*_accepted.*")
    text = words_in(copy.read_bytes()) if kind == "docx" else copy.read_text()
    assert all(words in text for words in ("It was dosed.", ACCEPTED, "S-1", "Accepted by rev"))
    assert "Not dosed." not in text and DRAFT not in text
