"""Nothing that a section brings moves the numbers of the template's own clauses."""

import io

import docx
import pytest

from storage.documents.parsers.archive import Archive
from storage.documents.parsers.word_styles import Styles
from storage.documents.writers.word_parts import element
from storage.documents.writers.word_prose import expand, mark
from tests.support.sample_files import saved

TAG, CLAUSE, H1, H2 = mark(0), "List Number", "Heading 1", "Heading 2"


def written(paragraphs, section, outline=(H1, H2, "Heading 3")):
    """The styles of the `outline` are numbered 1, 1.1 and 1.1.1."""
    document = docx.Document()
    lists = document.part.numbering_part.element
    lists.insert(0, definition := element("abstractNum", abstractNumId=90))
    id = lists.add_num(90).numId
    for depth, name in enumerate(outline):
        style = document.styles[name]
        style.element.pPr.get_or_add_numPr().get_or_add_numId().val = id
        style.element.pPr.numPr.get_or_add_ilvl().val = depth
        settings = {"start": 1, "numFmt": "decimal", "pStyle": style.style_id}
        settings["lvlText"] = "%1.%2.%3"[: 2 + 3 * depth]
        definition.append(element("lvl", *(element(k, val=v) for k, v in settings.items()), ilvl=depth))
    for text, style in paragraphs:
        document.add_paragraph(text, style)
    expand(document, [section])
    return saved(document.save)


def read(data):
    archive = Archive(data)
    styles = Styles(archive, archive.main())
    paragraphs = docx.Document(io.BytesIO(data)).paragraphs
    return " / ".join(f"{styles.number(one._p.pPr)} {one.text}".strip() for one in paragraphs)


CASES = [
    (
        [("A", CLAUSE), (TAG, None), ("B", CLAUSE)],
        "1. x\n   1. p\n2. y\n   1. q\n3. z",
        "1. A / 1. x / 1. p / 2. y / 1. q / 3. z / 2. B",
    ),
    ([(TAG, None), ("A", CLAUSE)], "1. x\n2. y", "1. x / 2. y / 1. A"),
    ([("A", CLAUSE), (TAG, CLAUSE), ("B", CLAUSE)], "x\n\ny", "1. A / 2. x / y / 3. B"),
    ([("A", CLAUSE), (TAG, CLAUSE), ("B", CLAUSE)], "7. x", "1. A / 2. / 7. x / 3. B"),
    ([("A", H1), (TAG, None), ("B", H1)], "# x\n# y", "1 A / 1.1 x / 1.2 y / 2 B"),
    ([("A", H1), (TAG, None), ("B", H2)], "# x\n## y", "1 A / x / y / 1.1 B"),
    ([(TAG, None), ("A", H1)], "# x", "x / 1 A"),
]


@pytest.mark.parametrize(("paragraphs", "section", "shown"), CASES)
def test_the_templates_clauses_keep_their_numbers(paragraphs, section, shown):
    assert read(written(paragraphs, section)) == shown


def test_a_list_whose_style_is_a_level_of_the_headings_shows_only_its_own_numbers():
    made = written([("A", H1), (TAG, None), ("B", CLAUSE)], "1. x\n2. y", (H1, CLAUSE))
    assert read(made) == "1 A / 1. x / 2. y / 1.1 B"
