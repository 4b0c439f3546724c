"""Compares mounted files with the tree, and tells a stale file from one that was edited by hand."""

from dataclasses import dataclass, field

from bot.instruction_files.mount import claude_settings
from bot.instruction_files.mount.hand_edits import Edit, absorbed, edits_of
from bot.instruction_files.mount.mounted_file import RULES, SETTINGS, File
from bot.instruction_files.mount.plan import Finding, Job, Survey
from tree.keys import natural
from tree.nodes import Node
from tree.org import Org


@dataclass
class Drift:
    compared: int = 0
    findings: list[Finding] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    unmounted: list[Node] = field(default_factory=list)
    folderless: list[Node] = field(default_factory=list)


def drift(job: Job) -> Drift:
    survey, found = Survey(job), Drift()
    for line in (line for line in survey.lines if line.key in survey.places.of):
        if mode := survey.mounted_as(line) or line.remount:
            survey.modes[line.key] = mode
        else:
            found.unmounted.append(line)
            survey.scope -= {node.key for node in (line, *job.org.stored_in(line))}
    for file in survey.files(found_only=True):
        found.compared += file.wanted is not None or file.data is not None
        edits = edits_of(job.org, file) if file.state == "edited" and file.parts == RULES else []
        if is_absorbed(survey, file, edits):
            found.findings.append(_finding(file, "stale", ["its edits are in the tree now"]))
        elif file.state != "current":
            found.findings += findings_of(job.org, file, edits)
            found.edits += edits if len(file.place.nodes) == 1 else []
    found.findings += survey.findings
    found.folderless = [node for node in survey.folderless if node.key in survey.scope]
    return found


def is_absorbed(survey: Survey, file: File, edits: list[Edit]) -> bool:
    return absorbed(
        edits, (rule for _, rules in survey.effective(file.place.node).sections for rule in rules)
    )


def findings_of(org: Org, file: File, edits: list[Edit]) -> list[Finding]:
    """What to report of a file that is not current. It can be both edited and stale."""
    if file.state in ("missing", "unmarked", "unreadable"):
        unmarked = "It has no marker of this org, so it is never overwritten. Import it, then move it away."
        return [_finding(file, file.state, [file.problem or (unmarked if file.data is not None else "")])]
    if file.parts == SETTINGS:
        return [_finding(file, file.state, claude_settings.differences(file.text, file.wanted or ""))]
    stale = _staleness(org, file)
    if file.state == "stale":
        return [_finding(file, "stale", stale or ["a name or a wording differs from the tree's"])]
    edited = _finding(file, "edited", list(map(str, edits)) or ["its layout or comments changed"])
    return [edited, _finding(file, "stale", stale)] if stale else [edited]


def _finding(file: File, kind: str, details: list[str]) -> Finding:
    return Finding(file.place.node.key, file.name, kind, tuple(filter(None, details)))


def _staleness(org: Org, file: File) -> list[str]:
    if file.wanted is None:
        return ["this folder should have no file of its own, so `mount` removes it"]
    layers = file.content.index.layers
    mounted = {id for layer in layers for id in layer.rules} if layers or not file.edited else file.ids
    wanted = {org.rules[id].name: id for id in file.ids - mounted}
    found = []
    for id in sorted(mounted - file.ids, key=natural):
        if current := wanted.pop(id.partition(" ")[0], None):
            found.append(f"still on {id}, and the tree has {current.partition(' ')[2]}")
        else:
            found.append(f"still has {id}")
    return found + [f"lacks {id}" for id in sorted(wanted.values(), key=natural)]
