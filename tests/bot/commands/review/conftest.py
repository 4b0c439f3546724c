"""The fixtures of this folder's tests."""

from tests.support.deliverables import firm_file, office, scanned, share  # noqa: F401
