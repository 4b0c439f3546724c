"""A limit is never read in a unit that neither its rule's words nor its setting give, unasked."""

from decimal import Decimal

import pytest

from tests.support.specs import LIMIT, checking, setting
from tests.support.world import HARBOR, TECH
from tree.deliverables.evaluation import evaluate
from tree.deliverables.spec_types import typed
from tree.unit_words import figures_of, shows_unit

TASK = "{fields: [{key: a, unit: kN}], checks: [{name: C, test: 'a >= setting(\"load.min\")'}]}"
QUESTION = "would use load.min=2 kN, but the rule's text does not give that number in kN"


def approve(acme, *command):
    acme.ok("--as", "owner", "approve", acme.ok(*command)["proposal"], "--unchecked")


def holding(limit, value="2"):
    return "rule", "propose", "geo", f"Hold {limit}.", "--sets", f"load.min={value}", "--new-key"


@pytest.mark.parametrize(
    ("unit", "shown", "others"),
    [
        (
            "kN",
            "2 kN|2kN.|2 kN per anchor|2 to 5 kN|2 (kN)",
            "2|2 klb|2 daN|2 metric tons|2 kN/m|2 kN per metre",
        ),
        ("blows", "2 blows|2-blow", "2 hits|2 thousand blows"),
        ("°C", "2 °C|2 degrees C|2 ± 1 °C", "2 °F|2 K"),
        ("in", '2 in.|2"|2 inches', "2 in the top lift"),
        ("days", "2 days|a 2-day wait|2 calendar days", "2 working days|2 fortnights"),
        ("%", "2%|2 per cent|2 % of the maximum", "2 per mille"),
        ("µm", "2 microns|2 µm/coat", "2 thou|2 µm/m"),
        ("mg/L", "2 mg/l|2 mg per L", "2 mg|2 mg/dL"),
        ("USD", "$2|2 dollars", "£2"),
        ("pH", "pH 2", "2"),
    ],
)
def test_which_words_show_a_unit(unit, shown, others):
    def shows(text):
        return any(shows_unit(text, one, unit) for one in figures_of(text, Decimal(2)))

    assert [text for text in f"{shown}|{others}".split("|") if shows(text)] == shown.split("|")


@pytest.mark.parametrize(
    ("test", "units"),
    [
        (f"abs(a - 1) <= {LIMIT}", {"kN"}),
        (f"a >= 1.25 * {LIMIT}", {"kN"}),
        (f"a >= ({LIMIT} if b > 1 else 3)", {"kN"}),
        (f"a >= b + {LIMIT}", {"kN"}),
        (f"a >= b * {LIMIT}", set()),
        (f"a >= 1000 * {LIMIT}", set()),
    ],
)
def test_the_unit_that_a_check_reads_a_setting_in(test, units):
    spec = checking("{key: a, unit: kN}, {key: b, unit: kN}", test)
    assert {unit for _, unit in typed(spec).limit_units} == units


def test_a_result_gives_its_limit_in_the_unit_that_was_used():
    found = evaluate(checking("{key: a, unit: kN}", f"a >= {LIMIT}"), {"a": "5"}, setting("2", "Hold 2 klb."))
    assert found.results[0].limits == ("k=2 kN [R-1 v1]",)


def test_a_rule_is_asked_for_its_unit(acme):
    approve(acme, "task", "define", "geo", "pull", TASK)
    assert QUESTION in acme.refused(*holding("2 metric tons"), "--keep-both")
    assert QUESTION in acme.refused(*holding("2 klb", "2 kN"))
    kept = acme.ok(*holding("2 sthenes", "2 kN"), "--keep-both")["proposal"]
    assert QUESTION in acme("proposal", kept).out
    plain = acme.ok(*holding("2 kN"))["proposal"]
    assert "Hold 2 kN. (load.min=2 kN)" in acme("proposal", plain).out
    acme.ok("--as", "owner", "approve", plain, "--unchecked")
    assert "Hold 2 kN. (load.min=2 kN)" in acme("rules", "geo").out


def test_a_task_type_that_comes_after_the_rule_is_asked_too(acme):
    approve(acme, *holding("2 klb"))
    assert QUESTION in acme.refused("task", "define", "geo", "pull", TASK)


def test_a_first_load_asks_unless_the_file_is_an_export_or_has_no_time_zone(cli, tmp_path):
    file = tmp_path / "firm.yaml"
    firm = "key: lab\nrules: [{text: Hold 2 klb., sets: {load.min: 2}}]\n"
    firm += f"lines: [{{key: geo, tasks: [{{key: pull, deliverable: {TASK}}}]}}]\n"
    file.write_text(f"timezone: UTC\n{firm}")
    assert QUESTION in cli.refused("apply", file)
    file.write_text(firm)
    assert QUESTION in cli("apply", file).out
    file.write_text(cli.ok("export")["yaml"].replace("key: lab", "key: copy"))
    assert cli.ok("apply", file)["org"] == "copy"


async def test_a_button_writes_the_unit_into_the_setting(office):
    defined = await office.run("task", "define", "geo", "pull", TASK)
    assert defined.status == 0
    await office.run("--as", "owner", "approve", "P-1", "--unchecked")
    typed = "rule propose 26GT301 'Hold 2 sthenes.' --sets load.min=2 --new-key"
    asked = await office.told(TECH, office.slack.command(TECH, HARBOR, typed))
    await office.click(TECH, asked, "It means 2 kN")
    assert "(load.min=2 kN)" in (await office.run("proposal", "P-2")).out
