"""A break inside a paragraph neither takes a clause's number nor shifts the later ones."""

import pytest

from tests.support.feature_files import NUMBERING, bare_docx, run, sample


@pytest.mark.parametrize("mark", ["\x0c", "\x0e"])
def test_a_break_in_a_doc_is_no_clause(reader, mark):
    data = sample("doc").replace("Scope".encode("utf-16-le"), f"{mark}Work".encode("utf-16-le"))
    assert "1. Work\n2. Fees" in reader.read("a.doc", data).text


def test_a_column_break_after_text_in_a_doc_says_that_later_numbers_are_in_doubt(reader):
    data = sample("doc").replace("Scope".encode("utf-16-le"), "On\x0eto".encode("utf-16-le"))
    assert "later numbers are one too low]\n to" in reader.read("a.doc", data).text


@pytest.mark.parametrize(
    ("between", "wanted"),
    [
        (r"{\listtext 2.}\page ", "2. Fees"),
        (r"{\listtext 2.}Late\column ", "2. Late\nFees"),
        (r"{\listtext 2.}\sect{\listtext 2.}", "2. Fees"),
        (r"{\listtext 2.}\par{\listtext 3.}", "2.\n3. Fees"),
        (r"{\listtext 2.}{\deleted Tax\par}{\listtext 2.}", "2. [deleted: Tax] Fees"),
    ],
)
def test_an_rtf_keeps_each_number_with_its_clause(reader, between, wanted):
    data = rf"{{\rtf1\ls1{{\listtext 1.}}Work\par{between}Fees}}".encode()
    assert f"1. Work\n{wanted}" in reader.read("a.rtf", data).text


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [("<w:sectPr/>", "2. Fees"), ("<w:rPr><w:del/></w:rPr>", "2. Fees"), ("", "2.\n3. Fees")],
)
def test_an_empty_paragraph_counts_unless_it_is_deleted_or_only_a_section_break(reader, settings, wanted):
    parts = ("", run("Work")), (settings, ""), ("", '<w:r><w:br w:type="page"/></w:r>' + run("Fees"))
    body = "".join(
        f'<w:p><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr>{own}</w:pPr>{runs}</w:p>' for own, runs in parts
    )
    assert reader.read("a.docx", bare_docx(body, numbering=NUMBERING)).text.endswith(f"1. Work\n{wanted}")
