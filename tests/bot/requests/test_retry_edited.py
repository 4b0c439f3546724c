"""Retry asks a question as it now reads."""

from tests.fakes.claude import Fail
from tests.support.world import HARBOR, TECH


async def test_a_question_that_was_corrected_after_a_failure_is_retried_as_corrected(office):
    office.claude.script(Fail(400, "invalid_request_error"))
    failure = await office.ask(TECH, HARBOR, "Is a reading of 15 enough here?")
    await office.slack.edit(HARBOR, failure.thread, "Is a reading of 150 enough here?")
    await office.slack.until(lambda: office.cli.sql("SELECT 1 FROM requests WHERE edited"))
    await office.slack.click(TECH, failure, "Retry")
    await office.slack.until(lambda: office.cli.sql("SELECT 1 FROM answers"))
    await office.settled()
    assert "reading of 150 enough" in office.turns()[-1][1]
    assert "edited" not in office.slack.replies(HARBOR, failure.thread)[-1].shown
    office.cli.ok("audit", "verify")
