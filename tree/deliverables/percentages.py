"""A number that is typed in and shown as a percentage is in %, so 10 and 10% are both ten per cent. So with ‰."""

import re
from collections.abc import Mapping
from dataclasses import replace

from tree.deliverables.share_scales import check_scales
from tree.deliverables.spec import Field, Spec
from tree.errors import Refused

_LITERAL = re.compile(r"""'[^']*'|"[^"]*"|\[[^\]]*\]|[\\_*].""")


def is_percent(pattern: str) -> bool:
    """Whether a CLDR pattern, or a cell's number format, shows a hundred times its number."""
    return share_sign(pattern) == "%"


def share_sign(pattern: str) -> str:
    """The % or ‰ by which a CLDR pattern multiplies its number, if it has one."""
    return next((sign for sign in "%‰" if sign in _LITERAL.sub("", pattern)), "")


def cell_sign(code: str) -> str:
    """The same of a cell's format. To Excel ‰ is only a letter, quoted or not, so such a cell holds 5 for 5‰."""
    return "%" if is_percent(code) else "‰" if "‰" in code else ""


def settled(spec: Spec, in_cells: Mapping[str, str] | None = None) -> Spec:
    """Gives each percentage its unit. `in_cells` has the sign that each field's cell is formatted with.

    Refuses an expression that may have been written for a fraction, since it would be a hundred times out.
    """
    fractions, without_unit = set(), set()

    def settle(one: Field, name: str) -> Field:
        if one.columns:
            return replace(one, columns=tuple(settle(it, f"{name}.{it.key}") for it in one.columns))
        sign = (in_cells or {}).get(name) or share_sign(one.format)
        if one.type != "number" or not sign:
            return one
        if one.formula:
            fractions.add(name)
            return one
        if one.unit not in ("", sign):
            shown = "a percentage" if sign == "%" else "per mille"
            raise Refused(f"{name} is shown as {shown}, so it cannot be in {one.unit}.")
        if not one.unit:
            without_unit.add(name)
        return replace(one, unit=sign, format=one.format or f"0{sign}")

    spec = replace(spec, fields=tuple(settle(one, one.key) for one in spec.fields))
    check_scales(spec, fractions, without_unit)
    return spec
