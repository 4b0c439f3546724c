"""The fixtures of this folder's tests."""

from tests.support.folders import bucket, disk, no_machine_credentials, reader, s3_endpoint, share  # noqa: F401
