"""Short ways to get a document drafted, by form or by Claude."""

import json

import pytest

from tests.fakes.claude import Use
from tests.support.deliverable_firm import ASKING, FIELDS, cards, fields
from tests.support.world import HARBOR, TECH

SIGNED = "{licence: PE 1234}"


def handed_in(document=None, **changes):
    said = {"document": document} if document else {}
    return Use("tasks_deliver", {"fields": fields(**changes), "note": "Done.", **said})


@pytest.fixture
def firm_file(firm_file):
    """Without its DOCX template, which takes a process to fill."""
    lines = firm_file.read_text().splitlines()
    firm_file.write_text("\n".join(line for line in lines if "docx:" not in line))
    return firm_file


def filled(cli, *more, who="tech", values=FIELDS):
    return cli.ok("--as", who, "fill", "density-report", "26GT301", json.dumps(values), *more)["answer"]


async def asked(office, *replies, text=ASKING, channel=HARBOR):
    office.claude.script(*replies)
    sent = await office.slack.mention(TECH, channel, text)
    return sent.ts, (await cards(office, channel, sent.ts))[0]
