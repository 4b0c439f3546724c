"""What somebody did to a mounted CLAUDE.md by hand, and the change to the tree that would say the same."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from bot.instruction_files import mounted_text
from bot.instruction_files.importer.draft import Ids, rule_of
from bot.instruction_files.markdown import in_file, parse, plain
from bot.instruction_files.mount.mounted_file import File
from tree.changes import Change, retired, revised
from tree.compiler import is_large
from tree.lineage import layers
from tree.nodes import Node
from tree.org import Org
from tree.rules import MAX_RULE_LENGTH, Rule

EXCERPT = 120


class Edit(NamedTuple):
    """One edit by hand. With no `old` a rule was added, and with no `new` one was removed."""

    node: Node
    old: Rule | None
    new: Rule | None

    def __str__(self) -> str:
        if self.new is None:
            return f"{self.old and self.old.name} removed"
        text = " ".join(self.new.text.split()) + (f" ({self.new.setting})" if self.new.setting else "")
        said = f"“{text[:EXCERPT]}…”" if len(text) > EXCERPT else f"“{text}”"
        return f"{self.old.name} changed to {said}" if self.old else f"added {said}"


def edits_of(org: Org, file: File) -> list[Edit]:
    """The edits that were made to a file.

    Anyone can write in the file, so an id in it counts only if that rule's home is above the folder.
    """
    node, content = file.place.node, file.content
    homes = {layer.key for layer in layers(org, node)}

    def known(id: str) -> Rule | None:
        rule = org.rules.get(id)
        return rule if rule and rule.home in homes else None

    listed = [id for layer in content.index.layers for id in layer.rules] or sorted(file.ids)
    unseen = {id: rule for id in listed if (rule := known(id))}
    edits = []
    for rule, line, said in content.rules:
        if rule.home and rule.id in org.rules and not known(rule.id):
            continue  # mounted for another node, perhaps a restricted one whose folder was copied
        old = unseen.pop(rule.id, None)
        original = old or known(rule.id)
        if not (original and mounted_text.same_words(said, mounted_text.shown(original))):
            edits.append(Edit(node, old, replace(rule, source=f"{file.name}:{line}")))
    added = in_file(parse(content.rest).instructions, file.name)
    edits += [Edit(node, None, rule_of(one, node.key)) for one in added]
    return edits + [Edit(node, rule, None) for rule in unseen.values()]


def absorbed(edits: list[Edit], effective: Iterable[Rule]) -> bool:
    """Whether the tree has come to say what the edits say, so that replacing the file undoes none."""
    rules = list(effective) if edits else []
    names, said = {rule.name for rule in rules}, {(plain(rule.text), rule.setting) for rule in rules}
    return bool(edits) and all(
        (plain(new.text), new.setting) in said if new else old and old.name not in names
        for _, old, new in edits
    )


def change_for(org: Org, edits: Iterable[Edit], taken: Iterable[str]) -> tuple[Change, list[str]]:
    """The change that makes these edits, no wider than their folders, and notes on those that it cannot make."""
    ids, rules, notes = Ids(taken), list[Rule](), []
    for edit in edits:
        node, old, new = edit
        latest = org.history(old.name)[-1] if old else None
        if why := next(_obstacles(edit, latest), ""):
            notes.append(f"{node.key}, {edit}: not proposed. {why}")
        elif latest and latest.home == node.key:
            words: Mapping[str, object] = (
                {"text": new.text, "setting": new.setting, "source": new.source} if new else {}
            )
            rules.append(revised(org, latest, **words) if new else retired(org, latest.name))
        elif new:
            overrides = (old.name,) if old else ()
            rules.append(ids.named(replace(new, home=node.key, enforced=False, overrides=overrides)))
    return Change(tuple(rules)), notes


def _obstacles(edit: Edit, latest: Rule | None) -> Iterator[str]:
    node, old, new = edit
    if new and not new.title and len(new.text) > MAX_RULE_LENGTH:
        yield f"A rule holds at most {MAX_RULE_LENGTH:,} characters."
    if not (old and latest):
        return
    if new and is_large(old):
        yield "The file never held that document's text."
    if latest.home == node.key and latest.id != old.id:
        yield f"The edit was made to v{old.version}, and the rule is now at v{latest.version}."
    if latest.home != node.key and (new is None or latest.enforced or latest.title):
        yield f"It is inherited: use `exception request {old.name} {node.key}`, or `rule edit {old.name}`."
