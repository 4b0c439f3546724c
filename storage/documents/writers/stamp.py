"""Writes status, revision and signature into a file that a person has edited, and changes nothing else.

The task type's layout is filled with a token for each of those. A paragraph that holds a token shows where
that value stands in the person's file, whatever the file says there now. What finds no place goes into a
line at the end.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from storage.documents import isolation
from storage.documents.parsers.text import decode
from storage.documents.writers.content import ACCEPTED, DRAFT, Cover, Signature
from storage.documents.writers.markdown import escaped
from storage.documents.writers.own_words import in_any_language, own
from tree.deliverables.spec import Spec

SIGN_OFF = "Review record: "
OVERRULED = "Accepted over this warning"
SIGN_OFFS = in_any_language(SIGN_OFF)
_DRAFT = r"\s+".join(map(re.escape, DRAFT.split()))  # it may be broken over lines
_STATUS = "|".join((_DRAFT, *map(re.escape, in_any_language(ACCEPTED))))
_REVISION = "|".join(in_any_language("revision"))
# Characters for private use, which no text holds and no filter of a template changes.
_FIRST_TOKEN = 0xF0000
STATUS_TOKEN = chr(_FIRST_TOKEN)
_TOKEN = re.compile("([\U000f0000-\U000f00ff])")
_COVER = ("status", "revision", "reviewer", "accepted")

Layout = Callable[[Cover, dict[str, str]], bytes]


class Stamp(NamedTuple):
    number: str
    values: list[str]  # by token: the cover's, and then the reviewer's fields
    line: str  # says all of it
    edited: bool  # by somebody who did not prepare it, or there is a note, which only the line says
    signed: bool = False  # in the template's own place for each signer, so that the cover needs no other
    head: str = ""  # stands above all else, since it gainsays the verdict


class Edit(NamedTuple):
    paragraph: int
    start: int
    end: int
    text: str
    laid_out: bool = False  # the text comes from the layout, so it is escaped already
    slot: tuple[int, int] | None = None  # the paragraph of the pattern, and the offset of the token in it


def can_stamp(spec: Spec, extension: str) -> bool:
    """A workbook can be, if the task type makes one: only then is it known where its marks stand."""
    return extension in ("docx", "md", spec.extension)


def stamped(
    data: bytes,
    extension: str,
    spec: Spec,
    cover: Cover,
    signed: Mapping[str, str],
    layout: Layout | None,
    note: str = "",
) -> bytes:
    """Returns the stamped file. `layout` makes the draft that it was edited from, if its values are kept.

    A `note` goes in a line at the end, since no template has a place for it. From `OVERRULED` on, it also
    heads a Word or Markdown file.
    """
    keys = [one.key for one in spec.fields if one.reviewer]
    tokens = [chr(_FIRST_TOKEN + index) for index in range(len(_COVER) + len(keys))]
    pattern = unsigned = in_place = b""
    if layout and extension == spec.extension:
        bare = replace(cover, changes=(), editors="", revisers=(), signatures=())
        unsigned = b"" if cover.reviewer else layout(bare, {})
        marked = replace(bare, **dict(zip(_COVER, tokens, strict=False)))  # type: ignore[arg-type]
        pattern = layout(marked, dict(zip(keys, tokens[len(_COVER) :], strict=True)))
        if cover.signatures and spec.docx:
            in_place = _with_signatures(data, bare, cover.signatures, layout)
    shown = replace(cover, status=own(ACCEPTED, cover.locale)) if cover.status == ACCEPTED else cover
    values = [str(getattr(shown, name)) for name in _COVER] + [signed.get(key, "") for key in keys]
    needs_line = bool(note or (cover.editors and not in_place))
    stamp = Stamp(cover.number, values, sign_off(spec, cover, signed, note), needs_line, bool(in_place))
    if OVERRULED in note:
        stamp = stamp._replace(
            head=own(SIGN_OFF, cover.locale) + " ".join(note[note.index(OVERRULED) :].split())
        )
    if extension == "md":
        return _markdown(data, pattern, stamp, unsigned)
    return isolation.call(
        f"storage.documents.writers.{'form' if extension == 'xlsx' else 'stamp_word'}:stamped",
        pattern + unsigned + (in_place or data),
        len(pattern),
        json.dumps(stamp),
        len(unsigned),
    )


def _with_signatures(data: bytes, cover: Cover, signatures: tuple[Signature, ...], layout: Layout) -> bytes:
    """The Word file with each signature in its place. It is empty if one of those cannot be found."""
    cover = replace(cover, status=DRAFT, reviewer="", accepted="")
    draft, full = layout(cover, {}), layout(replace(cover, signatures=signatures), {})
    signers = json.dumps({one.step: one.name for one in signatures})
    job = "storage.documents.writers.stamp_word:signed"
    return isolation.call(job, draft + full + data, len(draft), len(full), signers)


def sign_off(spec: Spec, cover: Cover, signed: Mapping[str, str], note: str = "") -> str:
    parts = [
        f"{cover.title} {cover.number}, {own('revision', cover.locale)} {cover.revision}",
        f"{own('Prepared by', cover.locale)} {cover.author}",
        *cover.credits,
        f"{own('Accepted by', cover.locale)} {cover.reviewer}, {cover.accepted}"
        if cover.reviewer
        else cover.status,
        *(f"{one.heading}: {signed[one.key]}" for one in spec.fields if signed.get(one.key)),
        note.removesuffix("."),
    ]
    return own(SIGN_OFF, cover.locale) + " ".join(". ".join(filter(None, parts)).split()) + "."


def edits(
    texts: Sequence[str], pattern: Sequence[str], stamp: Stamp, unsigned: Sequence[str]
) -> tuple[list[Edit], bool]:
    """What to replace, last first, and whether that says all that the line would.

    `unsigned` is the layout as a draft has it, if the file is to be one. A labelled paragraph that only
    a reviewer fills goes back to what it says there, or is emptied if a draft has no such paragraph.
    """
    found, placed = [], set()
    for at, index in _slots(texts, pattern):
        shape = pattern[at]
        tokens = [ord(token) - _FIRST_TOKEN for token in _TOKEN.findall(shape)]
        if unsigned and without_tokens(shape).strip() and not any(stamp.values[n] for n in tokens):
            if texts[index] not in unsigned:
                blank = next(filter(_expression(shape).fullmatch, unsigned), "")
                found.append(Edit(index, 0, len(texts[index]), blank, laid_out=True))
        elif match := _expression(shape).fullmatch(texts[index]):
            for n, (token, mark) in enumerate(zip(tokens, _TOKEN.finditer(shape), strict=True), 1):
                found.append(Edit(index, *match.span(n), stamp.values[token], slot=(at, mark.start())))
            placed.update(tokens)
    done = {edit.paragraph for edit in found}
    marks = re.compile(rf"({_DRAFT})|{re.escape(stamp.number)},\s+(?:{_REVISION})\s+(\d+)")
    for index, text in enumerate(texts):
        if text.startswith(SIGN_OFFS):  # of an earlier revision
            found.append(Edit(index, 0, len(text.partition("\n")[0]), ""))
        elif index not in done:
            for match in marks.finditer(text):
                token = 0 if match[1] else 1
                found.append(Edit(index, *match.span(token + 1), stamp.values[token]))
                placed.add(token)
    placed.update(range(len(_COVER)) if stamp.signed else ())
    whole = all(token in placed for token, value in enumerate(stamp.values) if value)
    return sorted(found, key=lambda edit: edit[:3])[::-1], whole and not stamp.edited


def _slots(texts: Sequence[str], pattern: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Each paragraph of the pattern that holds a token, and the paragraph of the file that it became."""
    worded, shapes = ([n for n, text in enumerate(some) if text.strip()] for some in (texts, pattern))
    matcher = SequenceMatcher(None, [pattern[n] for n in shapes], [texts[n] for n in worded], False)
    same = {shapes[a + n]: worded[b + n] for a, b, size in matcher.get_matching_blocks() for n in range(size)}
    for at, shape in enumerate(pattern):
        if not _TOKEN.search(shape):
            continue
        start = max((index for near, index in same.items() if near < at), default=-1) + 1
        end = min((index for near, index in same.items() if near > at), default=len(texts))
        if without_tokens(shape).strip():
            fitting = [n for n in range(start, end) if _expression(shape).fullmatch(texts[n])]
            until = min((near for near in same if near > at), default=len(pattern))
            if len(fitting) == pattern[at:until].count(
                shape
            ):  # as in the first page's header and the others'
                fitting = fitting[:1]
        elif at - 1 in same and start < end:
            # A value that stands alone, as in a cell, is known only by the label before it.
            after = list(texts[start + 1 : start + 2]) == list(pattern[at + 1 : at + 2])
            fitting = [start] if after or not texts[start].strip() else []
        else:
            fitting = []
        if len(fitting) == 1 and not texts[fitting[0]].startswith(SIGN_OFFS):
            same[at] = fitting[0]
            yield at, fitting[0]


def without_tokens(shape: str) -> str:
    return _TOKEN.sub("", shape)


def _expression(shape: str) -> re.Pattern[str]:
    """A regular expression for a paragraph of the pattern.

    Without a label of its own, a token may take only what Loadpath would have put there.
    """
    parts = _TOKEN.split(shape)
    kinds = {STATUS_TOKEN: f"({_STATUS})", chr(_FIRST_TOKEN + 1): r"(\d+)"}
    # A name or a day is one line, so what a person has added below it or after a tab stays.
    kinds |= {chr(_FIRST_TOKEN + n): r"([^\n\t]{0,300}?)(?:[\n\t].{0,300}?)??" for n in (2, 3)}
    shaped = (kinds.get(part, "(.{0,300}?)") if n % 2 else re.escape(part) for n, part in enumerate(parts))
    return re.compile("".join(shaped), re.DOTALL)


def _markdown(data: bytes, pattern: bytes, stamp: Stamp, unsigned: bytes) -> bytes:
    lines = decode(data).splitlines()
    found, whole = edits(
        lines,
        pattern.decode().splitlines(),
        stamp._replace(number=escaped(stamp.number)),
        unsigned.decode().splitlines(),
    )
    for index, start, end, text, laid_out, _ in found:
        if laid_out:
            lines[index : index + 1] = [text] if text else []
        else:
            lines[index] = lines[index][:start] + escaped(" ".join(text.split())) + lines[index][end:]
    lines[:0] = [escaped(stamp.head), ""] if stamp.head else []
    return ("\n".join(lines).rstrip("\n") + ("\n" if whole else f"\n\n{escaped(stamp.line)}\n")).encode()
