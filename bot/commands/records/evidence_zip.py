"""Packs evidence as a ZIP file that needs neither Loadpath nor a network to be read and checked."""

import io
import json
import zipfile
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.commands.records.evidence_contents import AnswerEvidence
from bot.json_object import Json
from bot.messages import dollars
from tree.errors import Refused

MAX_BYTES = 200 * 2**20
# With HTML, links and images off, what the model wrote cannot run, point or load anything.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["link", "image", "autolink"])


def packed(cover: Json, evidence: Iterable[AnswerEvidence]) -> tuple[bytes, int]:
    """Returns the ZIP file, and how many parts did not match the log."""
    found: dict[str, bytes] = {}
    answers, size = [], 0
    for one in evidence:
        answers.append(one.facts)
        found |= {f"{one.facts['id']}/{name}": data for name, data in one.files.items()}
        if (size := size + sum(map(len, one.files.values()))) > MAX_BYTES:
            raise Refused(f"The pack would pass {MAX_BYTES >> 20} MB.", "Narrow it with --since and --until.")
    faults = sum(not part["matches"] for facts in answers for part in (*facts["digests"], *facts["log"]))
    whole = cover | {"mismatches": faults, "answers": answers}
    found = {"report.html": _report(whole), "evidence.json": json.dumps(whole, indent=1).encode()} | found
    found["SHA256SUMS"] = "".join(
        f"{sha256(data).hexdigest()}  {name}\n" for name, data in found.items()
    ).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in found.items():
            archive.writestr(name, data)
    return buffer.getvalue(), faults


def _report(whole: Json) -> bytes:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"markdown": lambda text: Markup(_MARKDOWN.render(text)), "dollars": dollars}
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(whole).encode()
