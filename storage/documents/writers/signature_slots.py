"""The places that a template made from an example keeps for each review step's signer."""

import io
import re
import zipfile
from base64 import b64decode
from html import unescape

from tree.deliverables.spec import Spec
from tree.errors import Refused

SLOT = re.compile(
    r'\{% for one in doc.signatures %\}\{% if one.step == "([^"]*)" %\}\{\{ one.(\w+) .*?endfor %\}'
)
_WORDED = re.compile(r"(?:word|xl|xl/worksheets)/\w+\.xml")
_CELL_SLOT = re.compile(r"\{\{\s*doc\.(?:signer|signed)\.(.*?)\s*\}\}")


def check_slots(spec: Spec) -> None:
    """Refuses steps that would leave a place blank.

    A place is not handed to a renamed step, since the words around it may still give the old title.
    """
    if not (template := spec.docx or spec.xlsx):
        return
    with zipfile.ZipFile(io.BytesIO(b64decode(template.base64))) as packed:
        parts = [packed.read(name) for name in packed.namelist() if _WORDED.fullmatch(name)]
    text = re.sub(rb"<[^<>]*>", b"", b"\n".join(parts)).decode(errors="replace")
    placed = {step for step, _ in SLOT.findall(text)} | set(_CELL_SLOT.findall(unescape(text)))
    if blank := sorted(placed - {step.name for step in spec.review}):
        raise Refused(
            f"{template.name} has a place for the signature of {' and '.join(blank)}, which would stay blank.",
            "Keep a step of that name, or attach a file with the new signers to `task change`.",
        )
