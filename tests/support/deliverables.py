"""The sample firm with job folders on disk, and the demo's density report as its task type."""

import pytest

from tests.support.deliverable_firm import Share, write_firm


@pytest.fixture
def share(tmp_path):
    return Share(tmp_path / "share")


@pytest.fixture
def firm_file(tmp_path, share):
    return write_firm(tmp_path, share)


@pytest.fixture
def scanned(acme):
    acme.ok("scan")
    return acme


@pytest.fixture
async def office(scanned, bare_office):
    return bare_office
