"""The fixtures of this folder's tests."""

from tests.support.accounts import crm, firm_file, give  # noqa: F401
