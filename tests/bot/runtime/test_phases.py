"""A slow command is authorized again after its work, so a right that ends meanwhile gives nothing."""

import pytest

from bot.commands.folders.scan_and_read import Read
from tests.support.deliverables import firm_file as firm_file
from tests.support.deliverables import scanned as scanned
from tests.support.deliverables import share as share


@pytest.mark.parametrize("path", ["", "missing.txt"], ids=["a result", "a refusal"])
def test_a_reader_who_is_denied_during_the_work_learns_nothing(scanned, monkeypatch, path):
    allowed = scanned("--as", "tech", "read", "26GT301", path)
    look = Read.look

    def look_while_denied(self, *arguments):
        scanned.ok("--as", "geo-lead", "deny", "tech", "26GT301")
        return look(self, *arguments)

    monkeypatch.setattr(Read, "look", look_while_denied)
    denied = scanned("--as", "tech", "read", "26GT301", path)
    assert denied.status == 1
    assert (allowed.out + allowed.err).strip() not in denied.out + denied.err
