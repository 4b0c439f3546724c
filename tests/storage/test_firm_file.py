"""Reading a firm file: every value as it was typed, or every problem with its line."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from bot.tools import catalogue
from storage.firm_file.load import load
from storage.firm_file.schema import json_schema
from storage.firm_file.yaml_source import BadFile
from tests.support.world import FIRM


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "firm.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path, 0, catalogue.names()).org

    return read


@pytest.fixture
def problems(read):
    def problems(content):
        with pytest.raises(BadFile) as bad:
            read(content)
        return bad.value.problems

    return problems


@pytest.mark.parametrize(
    "value", ["no", "on", "0301", "26E301", "1.10", "1_000", "0x1F", "12:30", "null", "2027-01-02"]
)
def test_yaml_never_changes_a_value(read, value):
    org = read(
        f"key: acme\nname: {value}\nrules:\n  - id: R-1\n    text: {value}\n    sets:\n      a: {value}\n"
    )
    assert (org.root.name, org.rules["R-1 v1"].text, org.rules["R-1 v1"].setting.value) == (value,) * 3


def test_keys_that_look_like_numbers_stay_apart(read):
    org = read("key: no\nlines: [{key: 2026, projects: [{key: 0301}, {key: 301}, {key: 26E301}]}]")
    assert {node.key for node in org.nodes} == {"no", "2026", "0301", "301", "26E301"}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n# A comment\n{text}\n\n---\n".encode(),
        lambda text: text.replace("[it]", "it").replace("[slack:U0IT]", "slack:U0IT").encode(),
        lambda text: text.replace(
            "    name: Environmental", "    name: Environmental  \n    rules:"
        ).encode(),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(read, saved):
    text = FIRM.read_text().replace("Harbor", "Hårbor")
    assert read(saved(text)) == read(text)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("key: a\nname: x\nname: y", 3, "given twice; the first is on line 2"),
        ("key: a\nrules:\n  - text: Use #4 bars", 3, 'leaving "Use"'),
        ("key: a\nrules:\n  - {text: One, and two}", 3, "a comma ends the text"),
        ("key: a\nrules:\n  - text: !important stuff", 3, "as a tag"),
        ("key: a\nrules:\n  - text: &c and so on", 3, "drops &c"),
        ("key: a\npolicy:\n  allow: [*]", 3, "quotes"),
        ("key: a\npolicy:\n  allow:\n", 3, "blank"),
        ("key: a\nrules:\n  - text: a\n    enforced:\n", 4, "blank"),
        ("key: a\nrules:\n  - text: Note: do it", 3, "quotes"),
        ("key: a\nlines:\n\t- key: b", 3, "not tabs"),
        ("key: a\nrules: [{text: a, sets: {x: 1, y: 2}}]", 2, "one setting"),
        ("key: a\nrules: [{text: a, sets: {x: “US”}}]", 2, "curly quotes"),
        ("key: a\nrules: [{text: a, effective: 01/02/2027}]", 2, "2027-03-31"),
        ("key: a\nrules: [{text: a, overrides: R-9}]", 2, "no other rule"),
        ("key: a\nrules:\n- {id: R-1, text: a}\n- {id: r-1, text: b}", 4, "already used on line 3"),
        ("key: a\nlines:\n- key: Geo\n  projects:\n  - key: geo", 5, "already used on line 3"),
        ("key: a\nlines: [{key: b, channels: ['#general']}]", 2, "never a name"),
        ("key: a\nlines: [{key: b, groups: [{key: g, rules: [x]}]}]", 2, "Unknown key rules"),
        ("key: a\ngrants: {lead: group:slack:S1}", 2, "at most member"),
        ("key: a\npeople:\n  x: slack:U1\n  y: slack:U1", 4, "already used on line 3"),
        ("key: a\ntoken_budget: 20\nrules: [" + "word " * 30 + "]", 1, "over its budget of 20"),
        ("key: a\n---\nkey: b", 2, "second document"),
        ("name: a", 1, "key is missing"),
        ("- a\n- b", 1, "keys with values"),
        ("# nothing\n", 1, "empty"),
        ("key: a\nname: Café".encode("cp1252") + b"\n", 2, "UTF-8"),
        ("key: a\nname: " + "[" * 50 + "]" * 50, 2, "levels deep"),
        (
            "a: &a [x, x, x, x]\n"
            + "".join(f"{'a' * n}: &{'a' * n} [{f'*{chr(97) * (n - 1)}, ' * 9}]\n" for n in range(2, 12)),
            7,
            "repeat",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_problem_is_named_with_its_line(problems, text, line, words):
    [problem] = problems(text)
    assert problem.line == line and words in problem.text


def test_every_problem_is_reported_at_once_with_suggestions(problems):
    text = FIRM.read_text()
    for right, wrong in {
        "enforced:": "enforcd:",
        "reviewer:": "reviwer:",
        "[env-lead]": "[envlead]",
        "uses: [county-roads]": "uses: [county-road]",
        "language: es": "Units.Density: SI",
    }.items():
        text = text.replace(right, wrong)
    found = problems(text)
    lines = text.splitlines()
    expected = [
        ("enforcd", "Did you mean enforced?"),
        ("reviwer", "Did you mean reviewer?"),
        ("county-road]", "Did you mean county-roads?"),
        ("Units.Density", "R-40 sets units.density=SI, but R-01 (org acme) enforces US"),
        ("envlead", "Did you mean env-lead?"),
    ]
    for problem, (source, words) in zip(found, expected, strict=True):
        assert source in lines[problem.line - 1] and words in problem.text


def test_defaults_and_relative_paths(read, tmp_path):
    org = read("key: a\nrules: [First., {id: R-07, text: x}]\nlines: [{key: geo, storage_root: files/Geo}]")
    assert org.root.name == "a" and org.rules["R-08 v1"].text == "First."
    assert org.nodes["geo"].storage_root == str(tmp_path / "files/Geo")


def test_the_published_schema_is_current_and_takes_the_sample():
    published = json.loads((Path(__file__).parents[2] / "docs/firm.schema.json").read_text())
    assert published == json_schema(), "run `make docs`"
    firm = yaml.safe_load(FIRM.read_text())
    jsonschema.validate(firm, published)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(firm | {"linez": []}, published)
