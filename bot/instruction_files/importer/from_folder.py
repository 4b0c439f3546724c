"""Reads a folder as a tree or as pasted copies, whichever it is."""

from collections.abc import Callable, Mapping
from pathlib import Path

from bot.instruction_files.importer.draft import Draft
from bot.instruction_files.importer.from_copies import are_copies, from_copies
from bot.instruction_files.importer.from_tree import from_tree
from bot.instruction_files.importer.sources import Folder, Sheet, Sources
from tree.errors import Refused

Advance = Callable[[float], None]


def from_folder(
    root: Path, org: str = "", line: str = "", copies: bool = False, advance: Advance = lambda _: None
) -> Draft:
    """Drafts a firm from a folder. `org` and `line` are the keys to use in place of the folder's name."""
    sources = Sources(root)
    pasted = not sources.files
    files = sources.pasted() if pasted else sources.files
    siblings = len(files) > 1 and all(len(folder) == 1 for folder in files)
    sheets = _read(sources, files, pasted or copies, advance)
    if not any(sheet.instructions or sheet.stamped for sheet in sheets.values()):
        why = "".join(f" {source}: {why}" for source, why in list(sources.left_out)[:3])
        raise Refused(
            f"{root} holds no instructions.{why}",
            "Give a folder with CLAUDE.md or AGENTS.md files in it, or with one .md or .txt for each project.",
        )
    if copies and any(sheet.org for sheet in sheets.values()):
        raise Refused("These files were mounted, so they are not pasted copies.", "Leave out --copies.")
    if not any(sheet.org for sheet in sheets.values()) and (pasted or copies):
        return from_copies(sources, sheets, org, line)
    if siblings and are_copies(fine := _read(sources, files, True, advance)):
        return from_copies(sources, fine, org, line)
    draft = from_tree(sources, sheets, org, line)
    draft.notes += _hints(sheets)
    return draft


def _read(
    sources: Sources, files: Mapping[Folder, list[Path]], fine: bool, advance: Advance
) -> dict[Folder, Sheet]:
    sheets = {}
    for done, (folder, paths) in enumerate(files.items()):
        advance(done / len(files))
        sheet = sources.sheet(paths, fine)
        if sheet.instructions or sheet.org or not fine:
            sheets[folder] = sheet
        else:
            sources.omit(paths[0], "It holds no instructions.")
    return sheets


def _hints(sheets: Mapping[Folder, Sheet]) -> list[str]:
    families: dict[Folder, dict[Folder, Sheet]] = {}
    for folder, sheet in sheets.items():
        if folder:
            families.setdefault(folder[:-1], {})[folder] = sheet
    return [
        f"The folders in {'/'.join(parent) or 'the root'} mostly repeat each other. "
        "Import that folder with --copies to lift what they share."
        for parent, family in families.items()
        if are_copies(family)
    ]
