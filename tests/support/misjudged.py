"""A document whose verdict release 0.1 got wrong."""

from dataclasses import replace

import pytest

from tests.support.deliverable_firm import fields
from tests.support.drafts import filled
from tests.support.drafts import firm_file as firm_file
from tree.deliverables.evaluation import evaluate


@pytest.fixture
def misjudged(scanned, monkeypatch):
    """Makes a failing report that is stored as a pass."""

    def make():
        with monkeypatch.context() as patch:
            patch.setattr(
                "bot.commands.deliverables.fill.evaluate",
                lambda *given: replace(evaluate(*given), verdict="pass"),
            )
            return filled(scanned, values=fields(dry_density="90.0"))

    return make
