"""Drafts one line from pasted copies: lifts what they share, and finds where they have drifted apart."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from rapidfuzz import fuzz, process

from bot.instruction_files.importer.draft import Difference, Draft, Ids, Keys, rule_of
from bot.instruction_files.importer.sources import Folder, Sheet, Sources
from bot.instruction_files.markdown import Instruction
from bot.instruction_files.markdown_cues import negates
from tree.compiler import tokens
from tree.nodes import Node
from tree.org import Org
from tree.rules import Rule

# Likeness only pairs a wording with the rule that it stands in for. It never makes two wordings equal.
ALIKE = 66
EXTENDED_LENGTH = 20

Gist = tuple[tuple[str, ...], str]


@dataclass
class _Shared:
    holders: dict[str, Instruction]
    variants: dict[str, Instruction] = field(default_factory=dict)

    def wording(self) -> Instruction:
        """The instruction as most copies write it, without the titles and headings that name their projects."""
        found = list(self.holders.values())
        body = Counter(one.body for one in found).most_common(1)[0][0]
        first = next(one for one in found if one.body == body)
        headings = tuple(
            h for h in first.headings if negates(h) or sum(h in o.headings for o in found) * 2 > len(found)
        )
        title = first.title if all(other.title == first.title for other in found) else ""
        return replace(first, headings=headings, title=title)


def are_copies(sheets: Mapping[Folder, Sheet]) -> bool:
    """Whether sibling folders' files mostly say the same."""
    bodies = [{one.gist[1] for one in sheet.instructions} for sheet in sheets.values()]
    counts = Counter(body for some in bodies for body in some)
    shared = sum(number for number in counts.values() if number > 1 and 2 * number > len(bodies))
    return not any(sheet.org for sheet in sheets.values()) and 2 * shared >= counts.total() > 0


def from_copies(sources: Sources, sheets: Mapping[Folder, Sheet], org: str, line: str) -> Draft:
    keys, name = Keys([line]), sources.root.name
    root = keys.node("org", org or "firm")
    home = Node(line, "line", line, root.key) if line else keys.node("line", name, root.key)
    projects = {
        keys.node("project", folder[-1] if folder else name, home.key, "-".join(folder[-3:-1])): sheet
        for folder, sheet in sheets.items()
    }
    wordings = _wordings(sources, {node.key: sheet for node, sheet in projects.items()})
    shared = sorted(_lifted(wordings, len(projects)), key=lambda one: _position(one.holders))
    draft = Draft(Org(root.key), "copies")
    ids, rules = Ids(), list[Rule]()
    lifted = [(one, ids.named(rule_of(one.wording(), home.key))) for one in shared]
    for one, rule in lifted:
        rules += [rule, *(ids.named(_instead(own, key, rule)) for key, own in one.variants.items())]
        draft.drift += _differences(one, rule, [node.key for node in projects])
    particular = [(key, one) for holders in wordings.values() for key, one in holders.items()]
    particular.sort(key=lambda pair: (pair[0], pair[1].file, pair[1].line))
    rules += [ids.named(rule_of(one, key)) for key, one in particular]
    _report_titles(sources, projects, rules)
    draft.org, draft.left_out = draft.org.put(root, home, *projects, *rules), list(sources.left_out)
    draft.tokens_before = sum(tokens(one.text) for sheet in sheets.values() for one in sheet.instructions)
    return draft


def _wordings(sources: Sources, sheets: Mapping[str, Sheet]) -> dict[Gist, dict[str, Instruction]]:
    """The copies that have each wording. A heading that only one copy has is ignored, as its own name."""
    headings = Counter(
        h for sheet in sheets.values() for h in {h for i in sheet.instructions for h in i.gist[0]}
    )
    found: dict[Gist, dict[str, Instruction]] = {}
    for key, sheet in sheets.items():
        for one in sheet.instructions:
            gist = tuple(h for h in one.gist[0] if headings[h] > 1 or negates(h)), one.gist[1]
            first = found.setdefault(gist, {}).setdefault(key, one)
            if first.gist != one.gist:
                first = found.setdefault(one.gist, {}).setdefault(key, one)
            if first.source != one.source:
                sources.omit(one.source, f"It repeats {first.source}.")
    return found


def _lifted(wordings: dict[Gist, dict[str, Instruction]], copies: int) -> Iterator[_Shared]:
    """The rules that most copies have in some wording. They are taken out of `wordings`."""
    common = [gist for gist, holders in wordings.items() if len(holders) > 1 and 2 * len(holders) > copies]
    shared = {gist: _Shared(wordings.pop(gist)) for gist in common}
    _pair(shared, wordings, copies)
    yield from shared.values()
    # Where no wording has a majority, the commonest leads, if it is too common to be a coincidence.
    for gist in sorted(wordings, key=lambda gist: -len(wordings[gist])):
        count = len(wordings.get(gist, ()))
        if copies > 1 and (2 * count >= copies or (count >= 3 and 3 * count >= copies)):
            one = _Shared(wordings[gist])
            others = {other: dict(holders) for other, holders in wordings.items() if other != gist}
            _pair({gist: one}, others, copies)
            if 2 * (count + len(one.variants)) > copies:
                wordings.clear()
                wordings.update(others)
                yield one


def _pair(shared: Mapping[Gist, _Shared], rest: dict[Gist, dict[str, Instruction]], copies: int) -> None:
    """Pairs the remaining wordings with the shared rules that they are variants of.

    Likest first, and one to one. Two wordings that any copy has side by side are two rules.
    """
    gists = list(rest)
    bodies = [gist[1].casefold() for gist in gists]
    pairs = [
        (-score, gist, gists[index])
        for gist, one in shared.items()
        if len(one.holders) < copies
        for score, index in _alike(gist[1].casefold(), bodies)
        if one.holders.keys().isdisjoint(rest[gists[index]])
    ]
    for _, gist, other in sorted(pairs):
        for key in [key for key in rest[other] if key not in shared[gist].variants]:
            shared[gist].variants[key] = rest[other].pop(key)


def _alike(body: str, others: list[str]) -> Iterator[tuple[float, int]]:
    """Scores the others that are `body` reworded, reordered, or with a sentence added or dropped."""
    for scorer in (fuzz.ratio, fuzz.token_sort_ratio):
        for _, score, index in process.extract(body, others, scorer=scorer, score_cutoff=ALIKE, limit=None):
            yield score, index
    for index, other in enumerate(others):
        if min(len(body), len(other)) >= EXTENDED_LENGTH and (body in other or other in body):
            yield ALIKE, index


def _position(holders: Mapping[str, Instruction]) -> float:
    return sum(one.line for one in holders.values()) / len(holders)


def _instead(own: Instruction, project: str, shared: Rule) -> Rule:
    """A project's own wording, as a rule that overrides the shared one until somebody retires it."""
    rule = rule_of(own, project)
    return rule if rule.title else replace(rule, overrides=(shared.name,))


def _differences(one: _Shared, rule: Rule, projects: list[str]) -> Iterator[Difference]:
    for key in projects:
        if own := one.variants.get(key):
            said = replace(own, title=one.wording().title).text
            yield Difference(key, "wording", rule.name, rule.text, len(one.holders), said, own.source)
        elif key not in one.holders:
            yield Difference(key, "missing", rule.name, rule.text, len(one.holders))


def _report_titles(sources: Sources, projects: Mapping[Node, Sheet], rules: list[Rule]) -> None:
    said: dict[str, str] = {}
    for rule in rules:
        said[rule.home] = said.get(rule.home, "") + rule.text
    for node, sheet in projects.items():
        headings = {h.rstrip(":"): one.file for one in sheet.instructions for h in (one.title, *one.headings)}
        for heading, file in headings.items():
            if heading not in said.get(node.key, "") and heading not in said.get(node.parent, ""):
                sources.omit(file, f"The heading “{heading}” is this copy's own, over rules that are shared.")
