"""Makes the copies of a revision that are filed when it is accepted."""

import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from textwrap import shorten
from typing import NamedTuple

from bot.commands.deliverables.revisions import laid_out
from bot.commands.slow import SlowContext
from storage.documents import isolation
from storage.documents.isolation import Interrupted
from storage.documents.writers import pdf
from storage.documents.writers.content import DRAFT, Cover, dated, formatted
from storage.documents.writers.markdown import escaped
from storage.documents.writers.pictures import photos_in
from storage.documents.writers.stamp import can_stamp, sign_off, stamped
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.spec import Spec
from tree.deliverables.values import Fields
from tree.errors import Refused

MAX_QUOTED = 600


class Copy(NamedTuple):
    extension: str
    data: bytes


def says_draft(text: str) -> bool:
    """Whether the text holds the draft mark, however it is spaced or broken over lines."""
    mark, letters = ("".join(filter(str.isalpha, one)) for one in (DRAFT, text))
    return mark in letters


def check_unmarked(slow_ctx: SlowContext, spec: Spec, name: str, file: Copy) -> None:
    """Refuses a file that says it is a draft and cannot be stamped, since it is accepted as it is. It blocks."""
    if can_stamp(spec, file.extension):
        return
    if says_draft("".join(page.text for page in slow_ctx.reader.parse(name, file.data).document.pages)):
        raise Refused(
            f'{name} says "{DRAFT}", and I cannot take that out of it when it is accepted.',
            "Submit the Word or Markdown file, or remove those words first.",
        )


def laid_out_otherwise(
    draft: Copy, spec: Spec, values: Evaluation, cover: Cover
) -> tuple[bool, tuple[str, ...]]:
    """Whether its values no longer give the stored draft, and a warning of what would differ. It blocks.

    Loadpath's own Markdown always shows every value and chooses no sentence, so it needs no warning.
    """
    try:
        today = laid_out(spec, values, cover, {}, photos_in(draft.data))
    except Interrupted:
        raise
    except Refused as refusal:
        return True, (f"This draft could not be made today. {refusal.cause}",)
    if draft.extension != "docx":
        return today != draft.data, ()
    if _parts(today) == _parts(draft.data):
        return False, ()
    found = isolation.call(
        "storage.documents.writers.stamp_word:differences", draft.data + today, len(draft.data)
    )
    added, dropped = ([line for line in lines if line not in cover.credits] for lines in json.loads(found))
    ways = [
        f"would {verb} {_quoted(lines)}." for verb, lines in (("add", added), ("not say", dropped)) if lines
    ]
    if not ways:
        return True, ()
    return True, (
        f"Made today, this draft {' It '.join(ways)} Accepting it keeps the words that it has. "
        "To have it made again, use Edit values or Return.",
    )


def with_pdf(copies: dict[str, Copy]) -> tuple[dict[str, Copy], str]:
    """Adds a PDF of an accepted file, where that can be made. Returns what to say if it failed. It blocks."""
    extension, data = copies["accepted"]
    if not pdf.is_installed():
        return copies, ""
    if extension == "docx":
        convert, kind = pdf.converted, "Word file"
    elif extension == "xlsx" and pdf.spreadsheet_program():
        convert, kind = pdf.converted_workbook, "workbook"
    else:
        return copies, ""
    try:
        return copies | {"pdf": Copy("pdf", convert(data))}, ""
    except Refused as refusal:
        return copies, f"No PDF was made: {refusal.cause} The {kind} is whole, so save a PDF from that."


def _quoted(lines: list[str]) -> str:
    return shorten(" ".join(f"“{line}”" for line in lines), MAX_QUOTED, placeholder=" …")


def _parts(document: bytes) -> dict[str, bytes]:
    """The files inside a Word document, so that two can be compared without their packing times."""
    with zipfile.ZipFile(io.BytesIO(document)) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


class Submission(NamedTuple):
    """A file that cannot be laid out again, such as a person's own, and the values that it began with."""

    file: Copy
    spec: Spec
    values: Evaluation | None
    date: str
    note: str = ""  # of a warning that it is accepted over

    def stamped(self, cover: Cover, signed: Fields) -> bytes:
        """Writes the cover's status and the reviewer's fields into the file. It blocks."""
        if self.values:
            cover = dated(cover, self.values.formats)
            signed = formatted(self.spec, replace(self.values, values={}), signed)
        texts = {key: value for key, value in signed.items() if isinstance(value, str)}
        try:
            return stamped(
                self.file.data, self.file.extension, self.spec, cover, texts, self._layout(), self.note
            )
        except Refused as refusal:
            raise Refused(
                f"A reviewer cannot be named in this file: {refusal.cause}", refusal.remedy
            ) from None

    def _layout(self) -> Callable[[Cover, dict[str, str]], bytes] | None:
        if (values := self.values) is None:
            return None
        return lambda cover, signed: laid_out(
            self.spec, values, replace(cover, date=self.date), {**signed}, None
        )

    def accepted(self, cover: Cover, signed: Fields) -> dict[str, Copy]:
        """Makes the accepted copies. A file that writing would harm, such as a PDF, gets a signature sheet."""
        if can_stamp(self.spec, self.file.extension):
            return {"accepted": Copy(self.file.extension, self.stamped(cover, signed))}
        line = sign_off(self.spec, cover, {key: str(value) for key, value in signed.items()}, self.note)
        sheet = (
            f"{escaped(line)}\n\nThe accepted file has the SHA-256 {sha256(self.file.data).hexdigest()}.\n"
        )
        return {"signature": Copy("md", sheet.encode()), "accepted": self.file}
