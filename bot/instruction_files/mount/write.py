"""Writes the tree into its folders, on request or after a change."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from itertools import islice

from bot.instruction_files.mount.drift import findings_of, is_absorbed
from bot.instruction_files.mount.folder_map import OptionsOf, Places
from bot.instruction_files.mount.hand_edits import edits_of
from bot.instruction_files.mount.mounted_file import RULES, File, why
from bot.instruction_files.mount.plan import BATCH, THREADS, Finding, Job, Survey
from bot.instruction_files.mounted_text import Mode
from storage.folders.backends.base import Changed
from tree.compiler import is_large
from tree.errors import Refused
from tree.lineage import reached
from tree.nodes import Node
from tree.org import Org
from tree.times import Instant

# Two mounts at once could leave a line's file from one beside its projects' files from the other.
_ONE_AT_A_TIME = threading.Lock()


@dataclass
class Mounted:
    """What a mount did. Each of `findings` keeps Claude Code from being governed as the tree says."""

    counts: Counter[str] = field(default_factory=Counter)  # written, removed and unchanged
    findings: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    folderless: list[Node] = field(default_factory=list)
    gaps: list[tuple[str, str]] = field(default_factory=list)  # a node, and what has no equivalent there


def mount(
    job: Job, mode: Mode | None = None, discards: Callable[[Node], bool] = lambda _: False, dry: bool = False
) -> Mounted:
    """Writes the files.

    With no `mode`, each line has its `remount`, or else keeps the one that it has. `discards` picks whose hand
    edits to drop.
    """
    with _ONE_AT_A_TIME, ThreadPoolExecutor(THREADS) as pool:
        survey, result = Survey(job), Mounted()
        for line in survey.lines:
            was = survey.mounted_as(line)
            survey.modes[line.key] = now = mode or line.remount or was or "levels"
            if line.key in survey.scope and (note := _on_layout(line, was, now, asked=bool(mode))):
                result.notes.append(Finding(line.key, "", "layout", (note,)))
        # In batches, because writers that run beside the survey mostly wait for the interpreter's lock.
        files = _to_write(survey, result, discards)
        while batch := list(islice(files, BATCH)):
            problems = [""] * len(batch) if dry else list(pool.map(partial(_write, survey.places), batch))
            for file, problem in zip(batch, problems, strict=True):
                _count(result, file, problem)
    result.findings += survey.findings
    result.folderless, result.gaps = survey.folderless, list(_gaps(survey))
    also = "It is not Loadpath's, and Claude Code loads it too. This level's rules are written further down."
    result.notes += [
        Finding(f.place.node.key, f.name, "unmarked", (f.problem or also,)) for f in survey.foreign
    ]
    return result


def _on_layout(line: Node, was: Mode | None, now: Mode, asked: bool) -> str:
    """What to say of a layout that was not asked for, or will not last."""
    if line.remount and line.remount != now:
        return f"It has `remount: {line.remount}`, so the next change puts that layout back."
    if asked:
        return ""
    if was not in (None, now):
        return f"Its layout changes from {was} to {now}, since it has `remount: {now}`."
    return "It stays compiled. `--levels` changes that." if now == "compiled" and not line.remount else ""


def remount(before: Org | None, after: Org, now: Instant, options: OptionsOf = lambda _: None) -> Mounted:
    """Mounts the lines that opted in and that the change touched: with no `before`, all that opted in.

    It blocks, so a server calls it from a thread. Trouble with storage is in the findings, and is not raised.
    """
    rooted = [line for line in after.children(after.root, "line") if line.storage_root]
    opted = [line for line in rooted if line.remount and line.state != "archived"]
    touched = _touched(before, after) if before and opted else {line.key for line in opted}
    if not (lines := [line for line in opted if line.key in touched]):
        return Mounted()
    # A change to one project can move a rule out of the file that all lines share.
    tops = [*lines, *(node for line in lines for node in after.stored_in(line) if node.folder_line)]
    return mount(Job(after, [after.root] if opted == rooted else tops, now, options))


def _touched(before: Org, after: Org) -> set[str]:
    keys = {item.home for items in after.rules.since(before.rules) for item in items}
    keys |= {item.home for items in after.exemptions.since(before.exemptions) for item in items}
    new, old = after.nodes.since(before.nodes)
    keys |= {node.key for node in new}
    lines = {line.key for node in old if (line := before.line_of(node))}
    places = reached(after, [after.nodes[key] for key in keys if key in after.nodes])
    lines |= {line.key for node in places if (line := after.line_of(node))}
    return lines | {
        node.folder_line for node in after.nodes if node.folder_line and _is_in(after, node, lines)
    }


def _is_in(org: Org, project: Node, lines: set[str]) -> bool:
    return org.path(project)[1].key in lines


def _to_write(survey: Survey, result: Mounted, discards: Callable[[Node], bool]) -> Iterator[File]:
    for file in survey.files():
        if file.exact:
            result.counts["unchanged"] += file.wanted is not None
        elif file.usable and not file.edited:
            yield file
        else:
            edits = edits_of(survey.org, file) if file.edited and file.parts == RULES else []
            if file.edited and (all(map(discards, file.place.nodes)) or is_absorbed(survey, file, edits)):
                if file.parts == RULES:
                    survey.settled(file)
                yield file
            else:
                result.findings += findings_of(survey.org, file, edits)[:1]


def _write(places: Places, file: File) -> str:
    """Writes one file, keeping a copy if it was edited. Returns what went wrong, if anything did."""
    backend, folder = file.place.backend, file.place.parts
    try:
        places.require_own(file.place)
        if file.edited:
            with suppress(Changed):  # the name comes from the content, so that copy is there already
                backend.swap(folder, (*file.parts[:-1], _copy_name(file)), None, file.data)
        backend.swap(folder, file.parts, file.data, None if file.wanted is None else file.wanted.encode())
    except (OSError, Refused) as error:
        return why(error, "written")
    return ""


def _copy_name(file: File) -> str:
    return f"{file.parts[-1]}.edited-{sha256(file.data or b'').hexdigest()[:12]}"


def _count(result: Mounted, file: File, problem: str) -> None:
    if problem:
        result.findings.append(Finding(file.place.node.key, file.name, "unwritable", (problem,)))
        return
    result.counts["removed" if file.wanted is None else "written"] += 1
    if file.edited:
        kept = f"The edited file is beside it, as {_copy_name(file)}."
        result.notes.append(Finding(file.place.node.key, file.name, "replaced", (kept,)))


def _gaps(survey: Survey) -> Iterator[tuple[str, str]]:
    org = survey.org
    yield from ((key, gap) for gap, key in survey.gaps.items())
    for key in sorted(survey.effective.kept_in & survey.scope):
        yield key, "Reference documents are not mounted where the policy keeps them from outside apps."
    for line in survey.lines:
        for task in org.children(line, "task"):
            how = f"`rules NODE --task {task.short_key} --paste` prints its rules."
            yield (
                line.key,
                f"The task type {task.key} is not mounted, since every session would load it. {how}",
            )
    if large := [rule for rule in org.rules if is_large(rule)]:
        ids = set().union(*{survey.effective(org.nodes[key]).ids for key in survey.scope})
        for rule in (rule for rule in large if rule.id in ids):
            yield rule.home, f"The document {rule.name} is too long to mount, and is only named."
