"""Finds the instruction files under a folder and reads them, with their imports, never leaving it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import yaml

from bot.instruction_files import mounted_text
from bot.instruction_files.markdown import Instruction, Parsed, in_file, parse
from storage.file_paths import is_protected, shown
from storage.folders.backends.local import LocalBackend
from tree.errors import Refused
from tree.keys import natural

MAX_FILE_BYTES = 1_000_000
MAX_TOTAL_BYTES = 200_000_000
MAX_FOLDERS = 200_000
MAX_HOPS = 5

_NAMES = ("claude.md", "agents.md")
_TEXTS = (".md", ".markdown", ".txt", ".mdc", ".mdx", "")
_VENDORED = ("node_modules", "__pycache__", "site-packages")
_OTHER_TOOLS = (".cursorrules", ".windsurfrules", "gemini.md", "agents.override.md")
_LIKE_A_PATH = re.compile(r"[~/.].*|.*\.(md|txt)", re.IGNORECASE)

Folder = tuple[str, ...]


class Omission(NamedTuple):
    source: str
    why: str


@dataclass
class Sheet:
    """What one folder's files, or one pasted copy, say."""

    instructions: list[Instruction] = field(default_factory=list)
    stamped: list[tuple[str, mounted_text.Stamped]] = field(default_factory=list)
    index: mounted_text.Index | None = None
    org: str = ""


def _decoded(data: bytes) -> str:
    """Decodes UTF-8, and refuses anything else.

    Claude Code reads UTF-8 only, and a guess at anything else could change a unit or a sign.
    """
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Refused("it is not UTF-8 text.", "Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", text)


class Sources:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve(strict=True)
        self.left_out: dict[Omission, None] = {}
        self.files: dict[Folder, list[Path]] = {}
        self.loose: list[Path] = []  # whatever else lies in the root
        self._deeper: list[Path] = []  # the root's folders
        self._texts: dict[Path, str] = {}
        self._parsed: dict[tuple[str, bool], Parsed] = {}
        self._bytes = 0
        self._walk()

    def omit(self, where: Path | str, why: str) -> None:
        self.left_out[Omission(self.name(where) if isinstance(where, Path) else where, why)] = None

    def name(self, path: Path) -> str:
        return shown(path.relative_to(self.root).as_posix())

    def pasted(self) -> dict[Folder, list[Path]]:
        """The root's text files, each standing for a project."""
        found: dict[Folder, list[Path]] = {}
        for path in self._deeper:
            self.omit(path, "It is a folder with no CLAUDE.md, and copies are read from the top folder only.")
        for path in self.loose:
            if (
                path.suffix.lower() in _TEXTS
                and path.stem.lower() != "readme"
                and not is_protected(path.name)
            ):
                found[(path.stem if (path.stem,) not in found else path.name,)] = [path]
            else:
                self.omit(path, "It is not a project's text in a .md or .txt file.")
        return found

    def sheet(self, paths: list[Path], fine: bool = False) -> Sheet:
        sheet, seen = Sheet(), set[Path]()
        for path in paths:
            if real := self._inside(path, self.name(path)):
                self._read(sheet, real, seen, 0, fine)
        return sheet

    def _walk(self) -> None:
        def unreadable(error: OSError) -> None:
            self.omit(Path(error.filename), f"It cannot be listed: {error.strerror}.")

        for count, (top, folders, names) in enumerate(os.walk(self.root, onerror=unreadable)):
            if count >= MAX_FOLDERS:
                raise Refused(f"{self.root.name} holds over {MAX_FOLDERS:,} folders.", "Import a part of it.")
            here = Path(top)
            parts = here.relative_to(self.root).parts
            folders[:] = sorted((name for name in folders if self._enters(here / name, parts)), key=natural)
            self._deeper += [here / name for name in folders if not parts]
            for name in sorted(names, key=lambda name: (name.lower() != "claude.md", natural(name))):
                self._note(here, name, parts)

    def _enters(self, path: Path, above: Folder) -> bool:
        if path.is_symlink():
            self.omit(path, "It is a link to a folder, which is not followed.")
        elif above[-1:] == (".claude",) and path.name != "rules":
            self.omit(path, "Of .claude, only CLAUDE.md and rules/ are imported.")
        elif path.name in _VENDORED or (path.name.startswith(".") and path.name != ".claude"):
            if path.name not in (".git", "__pycache__"):
                self.omit(path, "Hidden and vendored folders are not searched.")
        else:
            return True
        return False

    def _note(self, here: Path, name: str, parts: Folder) -> None:
        lower = name.lower()
        owner = parts[: parts.index(".claude")] if ".claude" in parts else parts
        if lower in _NAMES or (len(parts) > len(owner) + 1 and lower.endswith(".md")):
            self.files.setdefault(owner, []).append(here / name)
        elif lower == "claude.local.md":
            self.omit(here / name, "It holds one person's own instructions.")
        elif lower in _OTHER_TOOLS:
            self.omit(here / name, "It is another tool's file, which Claude Code does not load.")
        elif owner != parts and lower == "settings.json":
            self.omit(".claude/settings.json", "Permissions are not imported. Write a `policy` for them.")
        elif not parts and not name.startswith("."):
            self.loose.append(here / name)

    def _inside(self, path: Path, source: str, what: str = "It") -> Path | None:
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self.root):
            self.omit(source, f"{what} leads out of the folder.")
        elif not os.path.isfile(real):
            self.omit(source, f"{what} leads to no file.")
        elif any(map(_is_secret, real.relative_to(self.root).parts)):
            self.omit(source, f"{what} leads to a private file.")
        else:
            return real
        return None

    def _text(self, real: Path, imported: bool) -> str | None:
        """A file's text. Only an import may be left out if unreadable: a draft without a file would look complete."""
        if real not in self._texts:
            try:
                data = LocalBackend(str(self.root)).read(
                    real.relative_to(self.root).parts, MAX_FILE_BYTES + 1
                )
                if len(data) > MAX_FILE_BYTES:
                    raise Refused(f"it is over {MAX_FILE_BYTES:,} bytes.", "Split it up.")
                self._texts[real], self._bytes = _decoded(data), self._bytes + len(data)
            except (OSError, Refused) as error:
                why = f"{error.strerror}." if isinstance(error, OSError) else str(error)
                if not imported:
                    raise Refused(f"{self.name(real)} cannot be read: {why}") from None
                self.omit(real, f"It cannot be read: {why}")
            if self._bytes > MAX_TOTAL_BYTES:
                raise Refused(f"The files hold over {MAX_TOTAL_BYTES:,} bytes.", "Import a part of them.")
        return self._texts.get(real)

    def _read(
        self, sheet: Sheet, real: Path, seen: set[Path], hops: int, fine: bool, scope: str = ""
    ) -> None:
        """Adds a file and its imports to the sheet. A file that a conditional one imports has that `scope` too."""
        if real in seen or (text := self._text(real, hops > 0)) is None:
            return
        seen.add(real)
        name = self.name(real)
        if hops and not _is_prose(real):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            code = Instruction(f"{fence}\n{text.rstrip()}\n{fence}", 1, (name,), "", name)
            sheet.instructions += _scoped([code], scope)
            return
        if re.fullmatch(r"[\w./\-]+\.md", text.strip()):
            text = f"@{text.strip()}"  # how Git checks a link out where there are none
        if marker := mounted_text.marker_of(text):
            found = mounted_text.read(text)
            sheet.org, sheet.index, text = marker.org, sheet.index or found.index, found.rest
            sheet.stamped += [(name, stamped) for stamped in found.rules]
        if (text, fine) not in self._parsed:
            self._parsed[text, fine] = parse(text, fine)
        parsed = self._parsed[text, fine]
        targets = list(self._targets(real, parsed))
        scope = _scope(parsed.front_matter) or scope
        sheet.instructions += _scoped(self._said(parsed, name, {path for _, path, _ in targets}), scope)
        for source, _, target in targets:
            if target and hops >= MAX_HOPS and target not in seen:
                self.omit(source, f"The import is over {MAX_HOPS} hops deep.")
            elif target:
                self._read(sheet, target, seen, hops + 1, fine, scope)

    def _said(self, parsed: Parsed, name: str, paths: set[str]) -> list[Instruction]:
        """A file's instructions, without the lines that only import."""
        for line in parsed.comments:
            self.omit(f"{name}:{line}", "It is an HTML comment.")
        said = in_file(parsed.instructions, name)
        if paths:
            said = [one for one in said if not set(one.body.split()) <= {f"@{path}" for path in paths}]
        if parsed.front_matter:
            kept = " Its paths are kept in the rules." if _scope(parsed.front_matter) else ""
            self.omit(f"{name}:1", f"It is front matter.{kept}")
        return said

    def _targets(self, real: Path, parsed: Parsed) -> Iterator[tuple[str, str, Path | None]]:
        """Yields each import and its file. `@team` and `@scope/package` are words, unless there is such a file."""
        for line, written in parsed.imports:
            source = f"{self.name(real)}:{line}"
            path = written.partition("#")[0].rstrip(".,;:!?)\"'”’")
            if path.startswith("~"):
                self.omit(source, f"@{path} leads out of the folder.")
                yield source, written, None
            elif _LIKE_A_PATH.fullmatch(path) or (path and os.path.isfile(real.parent / path)):
                yield source, written, self._inside(real.parent / PurePosixPath(path), source, f"@{path}")


def _is_prose(path: Path) -> bool:
    """Whether a file is prose. With no suffix, README and .cursorrules are, and a Makefile is not."""
    if path.suffix:
        return path.suffix.lower() in _TEXTS
    return path.name.isupper() or path.name.lower().endswith(("rules", "readme"))


def _scoped(said: list[Instruction], scope: str) -> list[Instruction]:
    condition = f"For files matching {scope}"
    return [replace(one, headings=(condition, *one.headings)) for one in said] if scope else said


def _is_secret(name: str) -> bool:
    return is_protected(name) and name.lower() not in (*_NAMES, ".claude", ".cursor", ".cursorrules")


def _scope(front_matter: str) -> str:
    """The paths to which a file in .claude/rules is limited, so that its rules keep that condition."""
    try:
        data = yaml.load(front_matter, yaml.BaseLoader) if "paths" in front_matter else None
    except yaml.YAMLError:
        # An unquoted glob, which YAML takes for a reference.
        written = re.search(r"(?m)^paths:(.*(?:\n[ \t-].*)*)", front_matter)
        return " ".join(written[1].split()) if written else ""
    paths = data.get("paths", ()) if isinstance(data, dict) else ()
    return ", ".join(
        f"`{path}`"
        for path in ([paths] if isinstance(paths, str) else paths)
        if path and isinstance(path, str)
    )
