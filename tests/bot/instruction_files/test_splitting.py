"""Untidy Markdown: nothing is cut off from the words that give it its meaning."""

import pytest

from bot.instruction_files.importer.from_folder import from_folder
from bot.instruction_files.markdown import parse
from tests.support.instruction_folders import lay, texts


def said(text, fine=False):
    return [one.text for one in parse(text, fine).instructions]


@pytest.mark.parametrize("fine", [False, True])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("bullet", ["-", "•", "a)"])
@pytest.mark.parametrize("lead_in", ["**Do not**", "Never", "Never:", "Avoid all of the following."])
def test_a_list_keeps_its_lead_in(lead_in, bullet, gap, fine):
    *rules, last = said(
        gap.join([lead_in, f"{bullet} use eval", f"{bullet} force a push"]) + "\n\nBe brief.", fine
    )
    assert all(rule.startswith(lead_in) for rule in rules)
    assert (len(rules), " ".join(rules).count("use eval"), last) == (2 if fine else 1, 1, "Be brief.")


@pytest.mark.parametrize(
    "text",
    [
        "1. Run the tests\n2. Tag\n3. Run the tests",
        "1. Build\n2. Then ship",
        "<details>\n<summary>Old way</summary>\n\n- Use make\n\n</details>",
        "<never>\n\n- Push to main\n- Skip tests\n\n</never>",
    ],
)
def test_steps_and_tagged_passages_stay_whole(text):
    assert said(f"{text}\n\nBe brief.") == [text, "Be brief."]


def test_pasted_lines_keep_their_lead_in_and_an_empty_bullet_loses_nothing():
    assert said("Never:\nRound up.\nSign.\n\nBe brief.", True) == [
        "Never: Round up.",
        "Never: Sign.",
        "Be brief.",
    ]
    assert said("Wear a vest\n\n-\n\n## Stay off the road\n-", True) == ["Wear a vest", "Stay off the road"]


def test_an_item_keeps_code_that_is_not_indented():
    assert said("- Be brief.\n- Install:\n```\nnpm i\n```\n- Go.") == [
        "Be brief.",
        "Install:\n```\nnpm i\n```",
        "Go.",
    ]


def test_a_title_that_negates_is_part_of_the_rule(tmp_path):
    files = {"CLAUDE.md": "# Forbidden\n- Tabs", "web/CLAUDE.md": "# Allowed\n- Tabs"}
    assert texts(from_folder(lay(tmp_path, files)).org, "web") == ["Forbidden: Tabs", "Allowed: Tabs"]


def test_imports_keep_their_condition_and_code_is_not_read_as_markdown(tmp_path):
    files = {
        ".claude/rules/py.md": '---\n\npaths: "*.py"\n---\n@../../style.md',
        "style.md": "Use ruff.",
        "CLAUDE.md": "@Makefile",
        "Makefile": "# build\nall:\n",
    }
    assert sorted(rule.text for rule in from_folder(lay(tmp_path, files)).org.rules) == [
        "For files matching `*.py`: Use ruff.",
        "Makefile:\n```\n# build\nall:\n```",
    ]


def test_copies_differ_by_a_negating_heading_and_not_by_letters_or_unseen_marks(tmp_path):
    text = "a) Round results\nb) Name the gauge\n"
    files = {f"{key}.txt": text for key in "abc"} | {
        "d.txt": "a) Name the\u200b gauge\nb) Round results\n",
        "e.txt": "- Name the gauge\n## Do not\n- Round results\n",
        "old/f.txt": text,
    }
    draft = from_folder(lay(tmp_path / "geo", files))
    assert [(one.project, one.own) for one in draft.drift] == [("e", "Do not: Round results")]
    assert [one.source for one in draft.left_out] == ["old"]
