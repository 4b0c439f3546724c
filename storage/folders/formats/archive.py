"""Opens the zip inside an Office file, if it unpacks to a bearable size."""

import io
from zipfile import ZipFile

from storage.folders import limits
from tree.errors import Refused


def open_archive(data: bytes) -> ZipFile:
    """An archive that lies about its sizes meets the worker's limits instead."""
    archive = ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > limits.MAX_UNPACKED_BYTES:
        raise Refused(f"it unpacks to over {limits.MAX_UNPACKED_BYTES // limits.MB} MB.", "Split it up.")
    return archive
