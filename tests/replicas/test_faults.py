"""The fault run of `make bench`, in small. It takes two minutes, so only `.ci/run` asks for it."""

import pytest

from tests.replicas.platforms import PLATFORMS
from tests.replicas.storm import Plan, Storm
from tests.support.effort import only_in_ci

pytestmark = only_in_ci


async def check(plan, folder):
    storm = Storm(plan, folder)
    wrong = {what: count for what, count in (await storm.run()).items() if count}
    assert not wrong, f"{wrong}\n{storm.unrecorded}"


@pytest.mark.parametrize("platform", PLATFORMS)
async def test_replicas_lose_and_repeat_nothing(postgres, tmp_path, platform):
    await check(Plan(120, 12, replicas=3, kills=2, freezes=1, restarts=1, platform=platform), tmp_path)


@pytest.mark.parametrize("platform", PLATFORMS)
async def test_one_process_loses_and_repeats_nothing(tmp_path, platform):
    await check(Plan(120, 10, kills=1, full_disks=1, platform=platform), tmp_path)
