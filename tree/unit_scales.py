"""Tells whether numbers in one unit, times a factor, are in another. It finds slips, and converts nothing."""

import math
import re

from tree.unit_marks import looks_like_unit
from tree.units import measure_of, same_unit, units_named, usual_spelling

FRACTION = "fractions"  # 15 % is 0.15

_PREFIXES = {"μ": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9}
# Each line has units that differ by a power of ten, with that power.
_FAMILIES = (
    {FRACTION: 0, "%": -2, "‰": -3, "ppm": -6, "ppb": -9}
    | {"mg/kg": -6, "μg/kg": -9, "mg/l": -6, "μg/l": -9, "ng/l": -12},
    {"μm": -6, "mm": -3, "cm": -2, "m": 0, "km": 3},
    {"mil": -3, "in": 0},
    {"mm2": -6, "cm2": -4, "m2": 0, "ha": 4},
    {"μl": -6, "ml": -3, "cl": -2, "dl": -1, "l": 0, "m3": 3},
    {"ng": -9, "μg": -6, "mg": -3, "g": 0, "kg": 3, "t": 6},
    {"lb": 0, "kip": 3},
    {"mn": -3, "cn": -2, "n": 0, "daN": 1, "kn": 3, "Mn": 6},
    {"gf": 0, "kgf": 3, "tf": 6},
    {"pa": 0, "mbar": 2, "kpa": 3, "bar": 5, "mpa": 6, "gpa": 9},
    {"psi": 0, "ksi": 3},
    {"psf": 0, "ksf": 3},
    {"kg/m3": 0, "g/cm3": 3},
    *(
        {usual_spelling(prefix + symbol): power for prefix, power in _PREFIXES.items()}
        for symbol in ("Ω", "W", "V", "A", "Hz", "J", "Wh", "VA", "Nm", "Sv", "Bq")
    ),
)
_CURRENCY = re.compile(r"[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|SEK|NOK|DKK|PLN)\b")
_SHARED_SIGNS = {"$": ("CAD", "AUD", "NZD"), "¥": ("JPY", "CNY"), "₹": ("INR",)}
_POWERS = {"k": 3, "000": 3, "thousand": 3, "m": 6, "mn": 6, "million": 6, "bn": 9, "billion": 9}
_MONEY = re.compile(rf"(?:in )?({'|'.join(_POWERS)})s?(?: of)?", re.IGNORECASE)
_BRACKETS = re.compile(r"[(\[]([^()\[\]]{1,30})[)\]]$")


def unit_in_heading(heading: str) -> str:
    """The unit at the end of a heading, as in "Depth (mm)", "Rate %", `load_kg` or "Loss ($000)"."""
    if found := _BRACKETS.search(heading):
        unit = found[1].strip().removeprefix("in ")
        return unit if measure_of(unit) or _as_money(unit) or looks_like_unit(unit) else ""
    words = heading.replace("_", " ").split()
    for unit in (" ".join(words[-2:]), *words[-1:]):
        if _as_money(unit):
            return unit
    return words[-1] if words[1:] and units_named(words[-1]) == words[-1:] else ""


def _as_money(unit: str) -> tuple[str, int] | None:
    """The currency and the power of ten of a unit such as EUR, $000 or £m."""
    if not (currency := _CURRENCY.search(unit)):
        return None
    rest = unit.replace(currency[0], "", 1).strip(" ,'’")
    if scale := _MONEY.fullmatch(rest):
        return currency[0], _POWERS[scale[1].lower()]
    return None if rest else (currency[0], 0)


def _is_one_currency(one: str, other: str) -> bool:
    return same_unit(one, other) or other in _SHARED_SIGNS.get(one, ()) or one in _SHARED_SIGNS.get(other, ())


def power_between(given: str, wanted: str) -> int | None:
    """The power of ten that turns numbers in one unit into the other, if there is one."""
    if (one := _as_money(given)) and (other := _as_money(wanted)):
        return one[1] - other[1] if _is_one_currency(one[0], other[0]) else None
    if same_unit(given, wanted):
        return 0
    given, wanted = usual_spelling(given), usual_spelling(wanted)
    return next((each[given] - each[wanted] for each in _FAMILIES if given in each and wanted in each), None)


def slip(given: str, factor: float, wanted: str) -> str:
    """What to do about numbers in `given` that, times `factor`, are not in `wanted`. Empty if they may be.

    A factor that is no power of ten is taken to be meant, such as a markup or an exchange rate. So is
    a tenth or a hundredth of an amount.
    """
    used = math.log10(abs(factor)) if factor and math.isfinite(factor) else 0.5
    if not math.isclose(used, round(used), abs_tol=1e-9):
        return ""
    if (power := power_between(given, wanted)) is not None:
        is_a_part = round(used) % 3 and (_as_money(given) or (not power and measure_of(given) != "share"))
        if power == round(used) or is_a_part:
            return ""
        if not power:
            return "Take the file's values unscaled"
        return f"{'Multiply' if power > 0 else 'Divide'} the file's values by {10 ** abs(power)}"
    if round(used):
        return ""
    if _as_money(given) and _as_money(wanted):
        return "Convert them at a rate that you were given"
    return "Convert them" if measure_of(given) and measure_of(given) == measure_of(wanted) else ""
