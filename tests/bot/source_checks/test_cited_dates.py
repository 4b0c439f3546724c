"""A date whose month the cited page contradicts is not shown as checked."""

import pytest

from bot.source_checks.quotations import quotations
from bot.tools.search_results import Citation
from storage.passages import Passage

DUE = "Payment is due by 15 March 2027."
REST = " Clause 5 gives 2 months of grace. The review is on 15 June 2027."


@pytest.mark.parametrize(
    ("claim", "cited", "wanted"),
    [
        ("Payment is due by 15 May 2027.", DUE, {"unconfirmed"}),
        ("It is due on May 15th.", DUE, {"unconfirmed"}),
        ("It is due on 2027-05-15.", DUE, {"unconfirmed"}),
        ("It is due on 15 May 2027.", "Pay by 15/03/2027.", {"unconfirmed"}),
        ("It is due in May 2027.", DUE, {"checked", "unmatched"}),
        ("It is due in April.", DUE, {"checked", "unmatched"}),
        ("It is due on 15 June 2027.", DUE, {"checked", "unmatched"}),
        ("Grace runs from 15 March to 15 May 2027.", DUE, {"checked", "unmatched"}),
        ("It is due on Mar. 15, 2027, and reviewed on 15 June.", DUE, {"checked"}),
        ("It is due on the 15th of March.", "Pay by 03/15/2027.", {"checked"}),
        ("Clause 5 may delay what is due in March.", DUE, {"checked"}),
    ],
)
def test_a_month_must_agree_with_the_page(claim, cited, wanted):
    page = Passage("", "terms.pdf", 1, cited + REST, "new")
    found = quotations(claim, [Citation(claim, page.path, "Page 1", cited)], [page])
    assert {one.standing for one in found} == wanted
