"""How hard the generated tests try: fully in `.ci/run`, and less in everyday runs."""

import os

import pytest
from hypothesis import HealthCheck, settings

THOROUGH = bool(os.environ.get("CI"))
only_in_ci = pytest.mark.skipif(not THOROUGH, reason="set CI=true to run it")


def examples(count):
    """Seeded settings for `count` examples, or for a quarter of them in an everyday run."""
    return settings(
        max_examples=count if THOROUGH else count // 4,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
