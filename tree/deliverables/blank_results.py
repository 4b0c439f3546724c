"""Names the computed values that are blank because an optional value was left out."""

from collections.abc import Iterator

from tree.compiler import Compiled
from tree.deliverables.calculation import Sheet, units_of
from tree.deliverables.needed_steps import rests_on
from tree.deliverables.spec import Spec
from tree.deliverables.spec_types import typed, typed_for
from tree.deliverables.values import Fields

ROWS_NAMED = 10


def blank_results(spec: Spec, fields: Fields, rules: Compiled) -> Iterator[tuple[str, str]]:
    """Yields the name of each, and a warning with the way out. Nothing is ever taken for zero."""
    named = spec.by_name()
    if not (any(one.optional for one in named.values()) and any(one.formula for one in named.values())):
        return
    sheet = Sheet(typed_for(spec, fields, units_of(typed(spec).settings, rules)), fields, rules)
    for name, rows in sheet.blank.items():
        inputs = rests_on(spec, named[name].formula)
        missing = [key for key, one in inputs.items() if one.optional and _is_left_out(sheet, key)]
        if not missing:
            continue
        listed = ", ".join(map(str, rows[:ROWS_NAMED])) + (" and more" if rows[ROWS_NAMED:] else "")
        where = f" in row {listed}" if "." in name else ""
        labels = " and ".join(named[key].label for key in missing)
        zero = " If there is none, type 0." if any(sheet.kinds[key] == "number" for key in missing) else ""
        cause = f"{labels} {'were' if missing[1:] else 'was'} left out"
        yield name, f"{named[name].label} is blank{where}, because {cause}. Have it filled in.{zero}"


def _is_left_out(sheet: Sheet, name: str) -> bool:
    table, _, key = name.rpartition(".")
    return not all(holder.get(key) for holder in (sheet.rows(table) if table else [sheet.values]))
