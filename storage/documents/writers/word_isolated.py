"""Fills a DOCX template in a process of its own, so that a slow or huge one cannot stall the bot."""

import json
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

from storage import file_limits
from storage.documents import isolation
from tree.deliverables.spec import Template
from tree.errors import Refused

MAX_DOCUMENT_BYTES = 20 * file_limits.MB


def fill(template: Template, values: dict[str, Any], needed: Sequence[str] = ()) -> bytes:
    try:
        job = json.dumps([astuple(template), values, needed]).encode()
        return isolation.call(f"{__name__}:_fill", job, imports=["storage.documents.writers.word"])
    except Refused as refusal:
        if refusal.cause.startswith(template.name):
            raise
        raise Refused(
            f"{template.name} cannot be filled: {refusal.cause}", "Have a simpler template loaded."
        ) from None


def _fill(job: bytes) -> bytes:
    from storage.documents.writers import word  # a third of a second to import

    template, values, needed = json.loads(job)
    if len(data := word.fill(Template(*template), values, needed)) > MAX_DOCUMENT_BYTES:
        raise Refused(f"the document is over {MAX_DOCUMENT_BYTES // file_limits.MB} MB.")
    return data
