"""`doctor` lists the issued documents whose verdict an earlier release got wrong."""

import pytest

from tests.support.deliverables import firm_file as firm_file
from tests.support.deliverables import scanned as scanned
from tests.support.deliverables import share as share
from tests.support.drafts import SIGNED, filled
from tests.support.misjudged import misjudged as misjudged


@pytest.mark.usefixtures("chat_only")
async def test_a_false_pass_fails_until_its_correction_is_accepted(doctor, scanned, misjudged):
    id, accepting = misjudged(), ("--as", "checker", "accept", "--values", SIGNED)
    scanned.ok(*accepting, id, "--anyway")
    said = (await doctor()).failed["verdict of 26GT301"]
    assert "DR-001 revision 1" in said and "accepted with PASS. The verdict would now be FAIL" in said
    scanned.ok(*accepting, filled(scanned, "--revises", id))
    assert "1 document, with no change" in (await doctor()).passed["verdict"]
