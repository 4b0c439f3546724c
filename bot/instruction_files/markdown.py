"""Splits Markdown into instructions, and finds the imports that Claude Code would follow in it."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.instruction_files.markdown_cues import NUMBERED_RULE, are_steps, introduces, negates

MAX_ENCLOSED = 100

_BLOCKS = MarkdownIt("commonmark").enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark").disable("text_join")  # which would turn an escaped \@ back into text

_FRONT_MATTER = re.compile(
    r"---[ \t]*\n((?:#.*\n|[ \t]*\n)*[\w\-\"']+:(?:.*\n)+?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)"
)
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s\\])+)")
_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)")
_PASTED_BULLET = re.compile(r"\s*(?:[•●○◦■▪·–\uf0b7\uf0a7]|\(?[a-z]\)|\(\d{1,3}\))\s+")
_PASTED_SPACE = re.compile(r"(?m)^( *(?:#{1,6}|[-*+]|\d{1,9}[.)]))\xa0")
_TYPOGRAPHY = str.maketrans("“”„‘’", '"""\'\'', "\u200b\u2060\ufeff\xad")
_ATTACHED = ("fence", "code_block", "table_open")
_OPENING_TAG = re.compile(r"\s*<([A-Za-z][\w-]*)[\s>]")


@dataclass(frozen=True)
class Instruction:
    body: str
    line: int
    headings: tuple[str, ...] = ()
    title: str = ""  # the one heading over the whole file, which tends to name the project
    file: str = ""

    @property
    def source(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def text(self) -> str:
        above = " > ".join(heading.rstrip(":") for heading in (self.title, *self.headings) if heading)
        return f"{above}:{chr(10) if chr(10) in self.body else ' '}{self.body}" if above else self.body

    @cached_property
    def gist(self) -> tuple[tuple[str, ...], str]:
        return tuple(plain(heading).rstrip(":") for heading in self.headings), plain(self.body)


@dataclass
class Parsed:
    instructions: list[Instruction] = field(default_factory=list)
    imports: list[tuple[int, str]] = field(default_factory=list)
    comments: list[int] = field(default_factory=list)
    front_matter: str = ""


def plain(text: str) -> str:
    """The text without what pasting changes: wrapping, bullets, bold and curly quotes. Code stays as it is."""
    text = unicodedata.normalize("NFC", text)
    if "```" in text or "~~~" in text:
        return "\n".join(map(str.rstrip, text.split("\n")))
    text = re.sub(r"(?m)^(\s*)[*+](?=\s)", r"\1-", text).translate(_TYPOGRAPHY)
    text = re.sub(r"(?<![\w/*])\*\*(\w[^*]*)\*\*(?![\w/*])", r"\1", text)
    return " ".join(text.split()).removesuffix(".")


def imports_in(text: str) -> list[str]:
    """The paths of the text's `@` imports. Code spans, code blocks and e-mail addresses hold none."""
    return [path for token in _BLOCKS.parse(text) for path in _imports(token)] if "@" in text else []


def parse(text: str, fine: bool = False) -> Parsed:
    """Finds the instructions, imports and comments.

    With `fine`, a list is not joined to its lead-in, so that copies can be compared item by item.
    """
    parsed = Parsed()
    if match := _FRONT_MATTER.match(text):
        parsed.front_matter = match[1]
        text = "\n" * match[0].count("\n") + text[match.end() :]
    text = _PASTED_SPACE.sub(r"\1 ", text) if "\xa0" in text else text
    lines, tokens = text.split("\n"), _BLOCKS.parse(text)
    if "<!--" in text and _blank_comments(lines, tokens, parsed.comments):
        tokens = _BLOCKS.parse("\n".join(lines))
    parsed.imports = [(_span(token)[0] + 1, path) for token in tokens for path in _imports(token)]
    parsed.instructions = _Splitter(lines, tokens, fine).split()
    return parsed


def _span(token: Token) -> tuple[int, int]:
    start, end = token.map or (0, 0)
    return start, end


def _inline(token: Token, kind: str) -> list[str]:
    children = _INLINE.parseInline(token.content)[0].children or ()
    return [child.content for child in children if child.type == kind]


def _imports(token: Token) -> list[str]:
    if token.type != "inline" or "@" not in token.content:
        return []
    return [path.replace("\\ ", " ") for text in _inline(token, "text") for path in _IMPORT.findall(text)]


def _blank_comments(lines: list[str], tokens: list[Token], found: list[int]) -> bool:
    """Removes HTML comments outside code, keeping the line numbers. Returns whether there were any."""
    for token in tokens:
        if token.type not in ("html_block", "inline") or "<!--" not in token.content:
            continue
        start, end = _span(token)
        source = "\n".join(lines[start:end])
        real = [token.content] if token.type == "html_block" else _inline(token, "html_inline")
        wanted = {comment.split("\n")[0] for html in real for comment in _COMMENT.findall(html)}
        for comment in reversed(list(_COMMENT.finditer(source))):
            if comment[0].split("\n")[0] in wanted:
                found.append(start + 1 + source.count("\n", 0, comment.start()))
                source = source[: comment.start()] + "\n" * comment[0].count("\n") + source[comment.end() :]
        lines[start:end] = source.split("\n")
    found.sort()
    return bool(found)


@dataclass
class _Block:
    kind: str
    start: int
    end: int
    level: int = 0  # of a heading
    heading: str = ""
    items: list[tuple[int, int]] = field(default_factory=list)


def _blocks(lines: list[str], tokens: list[Token]) -> Iterator[_Block]:
    """Yields blocks that cover every line with text. Link definitions have no token, so gaps count too."""
    blocks: list[_Block] = []
    for index, token in enumerate(tokens):
        if token.level == 0 and token.map:
            blocks.append(_Block(token.type, *_span(token)))
            if token.type == "heading_open":
                blocks[-1].level, blocks[-1].heading = int(token.tag[1]), tokens[index + 1].content
        elif token.level == 1 and token.type == "list_item_open":
            blocks[-1].items.append(_span(token))
    reached = 0
    for block in (*blocks, _Block("hr", len(lines), len(lines))):
        if gap := [number for number in range(reached, block.start) if lines[number].strip()]:
            yield _Block("definitions", gap[0], block.start)
        # A template's bare bullet is no list, and would take its heading or lead-in away with it.
        if block.kind != "hr" and not (block.items and all(map(_is_bare, lines[block.start : block.end]))):
            yield block
        reached = block.end


def _is_bare(line: str) -> bool:
    return not _BULLET.sub("", line, count=1).strip()


class _Splitter:
    def __init__(self, lines: list[str], tokens: list[Token], fine: bool) -> None:
        self.lines, self.fine = lines, fine
        self.blocks = list(_blocks(lines, tokens))
        self.above: list[_Block] = []
        self.found: list[Instruction] = []
        self.title = ""
        tops = [block for block in self.blocks if block.level == 1]
        if len(self.blocks) > 1 and tops == self.blocks[:1] and not negates(tops[0].heading):
            heading = self.blocks.pop(0).heading
            self.title = "" if re.fullmatch(r"(?i)(claude|agents)(\.md)?", heading) else heading

    def split(self) -> list[Instruction]:
        waiting = self.blocks[::-1]
        while waiting:
            block = waiting.pop()
            if block.level:
                self.heading(block, waiting[-1] if waiting else None)
            elif block.items:
                self.items(block, (), waiting)
            elif count := self.enclosed(block, waiting):
                self.add(self.text(block.start, waiting[-count].end), block.start)
                del waiting[-count:]
            elif self.fine and waiting and waiting[-1].items and self.leads_in(block):
                self.led_items(block, waiting)
            else:
                self.prose(block, waiting)
        return self.found

    def heading(self, block: _Block, following: _Block | None) -> None:
        self.above = [above for above in self.above if above.level < block.level]
        if following is None or 0 < following.level <= block.level:
            self.add(block.heading, block.start)  # with nothing under it, it is itself the instruction
        self.above.append(block)

    def enclosed(self, block: _Block, waiting: list[_Block]) -> int:
        """How many more blocks lie inside a tag, such as <details>, that this one opens."""
        tag = _OPENING_TAG.match(self.lines[block.start] + "\n")
        if not tag or (self.fine and tag[1] != "details"):
            return 0
        for count, other in enumerate((block, *waiting[: -MAX_ENCLOSED - 1 : -1])):
            if other.level and tag[1] != "details":
                break
            if any(f"</{tag[1]}>" in line for line in self.lines[other.start : other.end]):
                return count
        return 0

    def led_items(self, block: _Block, waiting: list[_Block]) -> None:
        """Adds a list under its lead-in, which is the last line of a paragraph with a rule on each line."""
        starts = self.rule_lines(block)
        self.pasted(starts)
        self.items(waiting.pop(), (" ".join(self.text(starts[-1], block.end).split()),), waiting)

    def items(self, block: _Block, lead_in: tuple[str, ...], waiting: list[_Block]) -> None:
        bodies = [self.item(start, end) for start, end in block.items]
        end = block.end
        # Code that an item announces is often not indented under it.
        while waiting and waiting[-1].kind in _ATTACHED and bodies[-1].rstrip(" *_\n").endswith((":", "```")):
            end = waiting.pop().end
        if self.is_procedure(block, bodies, lead_in):
            return self.add(self.text(block.start, end), block.start, lead_in)
        bodies[-1] = "\n".join([bodies[-1], *self.lines[block.items[-1][1] : end]])
        for (start, _), body in zip(block.items, bodies, strict=True):
            self.add(body, start, lead_in)
        return None

    def item(self, start: int, end: int) -> str:
        first = self.lines[start]
        width = match.end() if (match := _BULLET.match(first)) else 0
        indent = rf"^(?: {{1,{width}}}|\t)" if width else "^"
        return "\n".join([first[width:], *(re.sub(indent, "", x) for x in self.lines[start + 1 : end])])

    def is_procedure(self, block: _Block, bodies: list[str], lead_in: tuple[str, ...]) -> bool:
        """Whether a numbered list is steps, which must stay together, and not rules that stand alone."""
        if block.kind != "ordered_list_open" or len(bodies) < 2:
            return False
        nearest = ("", *(above.heading for above in self.above), *lead_in)[-1]
        repeats = len({body.strip() for body in bodies}) < len(bodies)
        # In pasted copies, a list is compared item by item unless that would drop a step.
        return repeats or (not self.fine and are_steps(nearest, bodies))

    def prose(self, block: _Block, waiting: list[_Block]) -> None:
        if self.leads_in(block) or (self.bulleted(block.end - 1) and not self.bulleted(block.start)):
            while waiting and waiting[-1].kind == "paragraph_open" and self.bulleted(waiting[-1].start):
                block = replace(block, end=waiting.pop().end)
        last = block
        while waiting and (waiting[-1].kind in _ATTACHED or (waiting[-1].items and self.leads_in(last))):
            last = waiting.pop()
        starts = self.rule_lines(block) if self.fine and block.kind == "paragraph_open" else [block.start]
        self.pasted([*starts, last.end])

    def pasted(self, bounds: list[int]) -> None:
        """Adds the text between these lines, with lead-ins for bullets that Markdown does not know."""
        lead_in: tuple[str, ...] = ()
        for start, end in pairwise(bounds):
            text = self.text(start, end)
            if bullet := _PASTED_BULLET.match(text):
                self.add(text[bullet.end() :] if self.fine or "\n" not in text else text, start, lead_in)
            elif end < bounds[-1] and (introduces(text) if self.bulleted(end) else text.endswith(":")):
                if lead_in and not self.bulleted(start - 1) and self.lines[start - 1].endswith(":"):
                    text = f"{lead_in[0]} {text}"
                lead_in = (" ".join(text.split()),)
            else:
                lead_in = () if self.bulleted(start - 1) else lead_in
                self.add(text, start, lead_in)

    def bulleted(self, line: int) -> bool:
        return bool(_PASTED_BULLET.match(self.lines[line]))

    def rule_lines(self, block: _Block) -> list[int]:
        """The lines of a paragraph on which a rule starts.

        Text from a chat product's settings has a rule on each line, where Markdown sees one paragraph.
        """
        numbers = range(block.start + 1, block.end)
        marked = [
            n for n in numbers if _PASTED_BULLET.match(self.lines[n]) or NUMBERED_RULE.match(self.lines[n])
        ]
        ended = [n for n in numbers if self.lines[n - 1].rstrip()[-1:] in (".", "!", "?")]
        unwrapped = not any(self.lines[n].lstrip()[:1].islower() for n in numbers)
        return [block.start, *(marked or (numbers if unwrapped and 2 * len(ended) >= len(numbers) else ()))]

    def leads_in(self, block: _Block) -> bool:
        last = block.end - 1
        return block.kind == "paragraph_open" and not self.bulleted(last) and introduces(self.lines[last])

    def text(self, start: int, end: int) -> str:
        return textwrap.dedent("\n".join(self.lines[start:end]))

    def add(self, body: str, start: int, lead_in: tuple[str, ...] = ()) -> None:
        if body := body.strip():
            headings = (*(above.heading for above in self.above if above.heading), *lead_in)
            self.found.append(Instruction(body, start + 1, headings, self.title))


def in_file(instructions: list[Instruction], file: str) -> list[Instruction]:
    return [replace(instruction, file=file) for instruction in instructions]
