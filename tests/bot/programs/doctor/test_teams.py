"""The self-test in Teams fails at the feature that is broken, and leaves nothing behind."""

from tests.fakes.teams import channel_id, guid
from tests.support.platforms import idle, office, serve, teams, teams_acme  # noqa: F401  # noqa: F401
from tests.support.world import HARBOR, TECH

BREAKS = {
    "Teams card": lambda fake: fake.fail("send", 403),
    "Teams largest card": lambda fake: fake.fail("update", 413, when=lambda c: len(str(c.body)) > 30_000),
    "Teams thread": lambda fake: fake.consents.remove("ChannelMessage.Read.Group"),
    "Teams clean-up": lambda fake: fake.fail("delete", 403),
}


async def test_a_channel_and_a_chat_pass_and_each_broken_feature_fails_alone(office, doctor, chat_only):  # noqa: F811
    fake, in_channel = office.slack, ("--live", "--channel", channel_id(HARBOR))

    def left():
        return sum(not m.deleted for room in fake.channels.values() for m in room.messages.values())

    assert "mention the bot" in (await doctor(*in_channel)).failed["Teams channel"]
    await office.ask(TECH, HARBOR, "Well?")
    before = left()
    checked = await doctor(*in_channel)
    assert (checked.failed, checked.skipped) == ({}, {"Teams stream", "Teams addresses"})
    [unseen] = (c["found"] for c in checked.data["skipped"] if c["check"] == "Teams addresses")
    assert channel_id(HARBOR) not in unseen
    checked = await doctor("--live", "--channel", guid(TECH))
    assert not checked.failed and "Teams stream" in checked.passed and left() == before
    fake.fail("send", 403, when=lambda call: "streaminfo" in str(call.body))
    assert (await doctor("--live", "--channel", guid(TECH))).failed.keys() == {"Teams stream"}
    for check, arrange in BREAKS.items():
        consents = set(fake.consents)
        arrange(fake)
        assert (await doctor(*in_channel)).failed.keys() == {check}
        fake.consents = consents
        assert left() == before + (check == "Teams clean-up")
