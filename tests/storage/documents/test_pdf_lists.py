"""A PDF numbers its lists as the Word file does."""

import docx
import pypdfium2

from storage.documents.writers import pdf
from tests.support.sample_files import saved


def test_lists_that_share_a_definition_count_on_until_one_restarts():
    document = docx.Document()
    lists = document.part.numbering_part.element
    styled = document.styles["List Number"].element.pPr.numPr.numId.val
    shared, restarting = (lists.add_num(lists.num_having_numId(styled).abstractNumId.val) for _ in range(2))
    restarting.add_lvlOverride(0).add_startOverride(7)
    for words, own in (("a", None), ("b", shared), ("c", restarting), ("d", shared), ("e", None)):
        paragraph = document.add_paragraph(words, "List Number")
        if own is not None:
            paragraph._p.pPr.get_or_add_numPr().get_or_add_numId().val = own.numId
    document.add_paragraph("f", "List Bullet")
    text = pypdfium2.PdfDocument(pdf.converted(saved(document.save)))[0].get_textpage().get_text_range()
    assert " ".join(text.split()) == "1. a 2. b 7. c 8. d 9. e • f"
