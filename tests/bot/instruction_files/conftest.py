"""The fixtures of this folder's tests."""

from tests.support.instruction_files import at, files, firm_file, run  # noqa: F401
