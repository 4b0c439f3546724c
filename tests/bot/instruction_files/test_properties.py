"""Generated trees and orgs: no instruction is lost or doubled, and mounting and importing keep the rules."""

import re
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from bot.instruction_files import mounted_text
from bot.instruction_files.importer import draft
from bot.instruction_files.importer.from_folder import from_folder
from bot.instruction_files.markdown import imports_in
from bot.instruction_files.mount.drift import drift
from bot.instruction_files.mount.plan import Job
from bot.instruction_files.mount.write import mount
from bot.tools import catalogue
from storage.firm_file.load import load
from tests.support.effort import examples
from tests.support.generated_orgs import sound_orgs
from tests.support.instruction_folders import lay, loaded, texts
from tests.support.small_firm import NOW
from tree.compiler import compile_rules
from tree.nodes import Node
from tree.rules import Rule, Setting

# Each W becomes a word that occurs nowhere else.
BLOCKS = (
    *("W.", "W\nW", "W:", "- W\n- W", "* W\n  - W\n\n    W", "1. W\n2. W", "> W\n> - W", "    W", "---"),
    *("```\n# W\n- W\n```", "| W | W |\n|---|---|\n| W | W |", "# Top", "## Part", "Part\n----", "-\n  W"),
    *(
        "[W]: /url",
        "<div>W</div>",
        "<!-- note --> W",
        "- W <!-- note -->",
        "W @nobody",
        "• W\n• W",
        "-\tW\n\tW",
    ),
)
FOLDERS = ("", "a", "b", "a/a", "a/b", "b/A", "a/a/c", "a/a/c/d/e", "b/x/y")
TRICKY = (
    "@a.md",
    " ",
    "\n",
    "\n\n",
    "\\",
    "`",
    "```\n",
    "<!--",
    "-->",
    "x",
    "- ",
    "- [R-9 v1] ",
    "(k=v)",
    "|",
    "*",
)
documents = st.lists(st.sampled_from(BLOCKS), max_size=6).map("\n\n".join)


def numbered(files):
    numbers = count()
    return {name: re.sub("W", lambda _: f"w{next(numbers)}", f"W\n\n{text}") for name, text in files.items()}


def words(*texts):
    return sorted(re.findall(r"w\d+", " ".join(texts)))


def checked(root, **options):
    draft.write(from_folder(root, **options), root.parent / "draft.yaml", NOW)
    return load(root.parent / "draft.yaml", NOW, catalogue.names()).org


@examples(120)
@given(st.dictionaries(st.sampled_from(FOLDERS), documents, min_size=1))
def test_each_node_gets_what_its_folder_loaded_once(by_folder):
    files = numbered({Path(folder, "CLAUDE.md"): text for folder, text in by_folder.items()})
    with tempfile.TemporaryDirectory() as top:
        org = checked(lay(Path(top, "repo"), files))
    assert words(*(rule.text for rule in org.rules)) == words(*files.values())
    found = [words(*texts(org, node.key)) for node in org.nodes if node.kind in ("org", "line", "project")]
    for name in files:
        assert words(*(text for above, text in files.items() if name.is_relative_to(above.parent))) in found


@examples(80)
@given(
    st.lists(
        st.lists(st.sampled_from((95, 95, 95, 92, 90, None)), min_size=3, max_size=3), min_size=2, max_size=7
    )
)
def test_a_copy_keeps_all_it_said_and_gains_only_what_is_reported(limits):
    subjects = ("Subgrade must reach {} %.", "Base must reach {} %.", "Keep cores for {} days.")
    said = {
        f"p{number}": [f"Job w{number}.", *(s.format(v) for s, v in zip(subjects, row, strict=True) if v)]
        for number, row in enumerate(limits)
    }
    with tempfile.TemporaryDirectory() as top:
        draft = from_folder(
            lay(Path(top, "geo"), {f"{k}.md": "- " + "\n- ".join(v) for k, v in said.items()})
        )
    for key, own in said.items():
        gained = [one.shared for one in draft.drift if (one.project, one.kind) == (key, "missing")]
        assert sorted(texts(draft.org, key)) == sorted(own + gained)


@examples(120)
@given(sound_orgs(), st.sampled_from(("levels", "compiled")), st.sampled_from(("files", "files/geo")))
def test_folders_load_the_compiled_rules_and_import_back_to_them(org, mode, parent_of_env):
    def said(org, key):
        rules = compile_rules(org, org.nodes[key], NOW).rules
        return sorted((r.text, r.title, r.setting and r.setting.value.strip(), r.enforced) for r in rules)

    def worded(rule):
        return replace(
            rule, text=f"Prose of {rule.id}.", title=rule.title * (not rule.setting and not rule.enforced)
        )

    org = org.put(
        *map(worded, org.rules), *(replace(e, pinned=e.pinned and worded(e.pinned)) for e in org.exemptions)
    )
    with tempfile.TemporaryDirectory() as name:
        top, folders = Path(name), {}
        for line in org.children(org.root, "line"):
            root = top / (parent_of_env if line.key == "env" else "files") / line.key
            org = org.put(replace(line, storage_root=str(root)))
            folders |= {n.key: root / "2026" / n.key for n in org.subtree(line) if n.kind == "project"}
            (root / "2026").mkdir(parents=True)
        for folder in folders.values():
            folder.mkdir()
        job = Job(org, [org.root], NOW)
        assert mount(job, mode).findings == drift(job).findings == []
        for key, folder in folders.items():
            assert loaded(folder, top) == sorted(r.id for r in compile_rules(org, org.nodes[key], NOW).rules)
        if any(said(org, key) for key in folders):
            back = checked(top / "files")
            assert {key: said(back, key) for key in folders} == {key: said(org, key) for key in folders}


@examples(600)
@given(
    st.lists(st.sampled_from(TRICKY), max_size=9).map("".join),
    st.sampled_from((None, Setting("k", "@v (1)"))),
)
@example("```\n@a.md\n```", None)
def test_any_wording_survives_a_file_and_imports_nothing(text, setting):
    home, rule = Node("geo", "line", "@a.md -->"), Rule("R-1", 1, "geo", f"{text}x".strip(), setting)
    other = Rule("R-2", 1, "geo", "Next `@b.md`.")
    written = mounted_text.render("acme", "levels", home, home, [(home, [rule, other])])
    found = mounted_text.read(written)
    assert not imports_in(written) and not mounted_text.is_edited(written) and not found.rest.strip()
    assert [one.rule for one in found.rules] == [rule, other]
