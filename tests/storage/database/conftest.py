import pytest


@pytest.fixture(autouse=True)
def shortcuts():
    """None here: each database is built by the migrations, and waits for the disk."""
