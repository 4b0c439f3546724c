"""Tells whether two spellings are one unit. Nothing here converts a number."""

import re
import unicodedata
from functools import lru_cache

# By what they measure. Commas part the units, and the words between two commas are spellings of one.
_KNOWN = {
    "share": "% percent pct points point pts %rh, ‰",
    "length": "mm millimetres millimeters, cm centimetres centimeters, m metres meters, "
    'km kilometres kilometers, μm um micron microns, in inch inches ", '
    "ft feet foot ', yd yards, mi miles, mil mils thou, μin uin",
    "area": "mm2, cm2, m2 sqm, ha, in2 sqin, ft2 sf sqft, yd2 sy sqyd, ac acre acres",
    "volume": "ml cm3 cc, l litres liters, m3, ft3 cf cuft, yd3 cy cuyd, gal gallons, "
    "μl ul, in3 cuin, floz, qt quarts, pints, bbl",
    "load": "mg, g grams, kg kgs kilo kilos kilograms, t tonne tonnes, oz ounces, lb lbs lbf pounds, kip kips, "
    "ton tons, n newton newtons, kn kilonewtons, μg ug mcg, kgf kp kilopond kiloponds, gf, tf, tonf, ozf, "
    "dyn dyne dynes, pdl poundals, cwt, grains, stone, daN decanewtons",
    "torque": "lbfft ftlbf ftlb ftlbs lbft footpounds, lbfin inlbf inlb inlbs lbin inchpounds, "
    "ozfin inozf inoz ozin, kgfm kgm kpm, kgfcm kgcm, ncm, nmm, danm",
    "pressure": "pa n/m2, kpa kn/m2, mpa n/mm2, gpa, bar barg, psi psig lb/in2, ksi, psf lb/ft2, ksf, tsf, "
    "kg/cm2 kgf/cm2 kp/cm2 ksc, kgf/mm2, mbar millibar hpa, bara, psia, atm, torr mmhg, mtorr, "
    "inhg, cmhg, mmh2o mmwc mmwg, cmh2o, mh2o mwc, inh2o inwc inwg iwc, fth2o",
    "density": "pcf lb/ft3 lbs/ft3 lb/cf lb/cuft lbf/ft3, kg/m3 g/l, g/cm3 g/cc t/m3, kn/m3, lb/yd3 lb/cy pcy",
    "concentration": "mg/l, μg/l ug/l, ng/l, mg/kg, μg/kg ug/kg, ppm, ppb, mg/m3, μg/m3 ug/m3, "
    "ppt, ppmv, ppbv, mg/dl, g/dl, mg/ml, μg/ml ug/ml, ng/ml, mg/g, μg/g ug/g, g/kg, mol/l, mmol/l, "
    "μmol/l umol/l, meq/l, gpg",
    "coverage": "mg/m2, μg/cm2 ug/cm2, mg/cm2, g/m2 gsm, μg/m2 ug/m2, mg/ft2, μg/ft2 ug/ft2, oz/ft2, oz/yd2",
    "speed": "m/s, cm/s, mm/s, ft/s fps, in/s ips, km/h kph, mph, m/day m/d, ft/day ft/d, "
    "m/min, mm/min, ft/min fpm, knots",
    "flow": "l/s lps, l/min lpm, m3/s, m3/h, gpm, cfs, cfm, l/h lph, ml/min, ml/h, m3/min, m3/d, gph, gpd, mgd, cfh, "
    "scfm, scfh, sccm, slpm",
    "energy": "cal, kcal, btu, therms",
    "power": "hp horsepower, bhp, btu/h btu/hr, dbm",
    "frequency": "rpm r/min, rad/s",
    "viscosity": "centipoise, poise, cst centistokes mm2/s",
    "conductivity": "μs/cm us/cm μmho/cm umho/cm, ms/cm ds/m, μs/m us/m",
    "turbidity": "ntu, fnu, ftu, jtu",
    "light": "lx lux, fc footcandles",
    "sound": "db, dba, dbc",
    "dose": "rem, mrem",
    "activity": "pci, μci uci, mci",
    "angle": "rad radians, mrad, gon, arcmin, arcsec",
    "temperature": "°c c oc degc celsius, °f f degf fahrenheit, kelvin °k, °r rankine",
    "time": "ms msec, μs, s sec secs seconds, min mins minutes, h hr hrs hours, d day days, weeks, months, years",
    "money": "$ usd dollars, € eur euros, £ gbp",
}
_UNITS = {
    spelling.casefold(): (unit.split()[0], measure)
    for measure, units in _KNOWN.items()
    for unit in units.split(", ")
    for spelling in unit.split()
}
# Case is otherwise ignored, but these differ from mg, mg/m3, MPa and mm only by it.
_BY_CASE = {"Mg": ("t", "load"), "Mg/m3": ("g/cm3", "density"), "ML": ("ML", "volume")}
_BY_CASE |= {"nm": ("nanometre", "length"), "MS/m": ("MS/m", "")}
_BY_CASE |= {"cP": ("centipoise", "viscosity"), "Å": ("Å", "length")}
# These take a prefix, whose case is all that tells milli from mega. Then come the measure and other spellings.
_SYMBOLS = {
    "ω": "resistance ohm ohms",
    "w": "power watt watts",
    "v": "voltage volt volts",
    "a": "current amp amps",
    "hz": "frequency",
    "j": "energy",
    "wh": "energy",
    "va": "apparent-power",
    "n": "load",
    "nm": "torque",
    "pa": "pressure",
    "sv": "dose",
    "bq": "activity",
}
_BASES = {name: symbol for symbol, more in _SYMBOLS.items() for name in (symbol, *more.split()[1:])}
_PREFIXES = {"": "", "m": "m", "milli": "m", "M": "M", "meg": "M", "mega": "M", "k": "k", "kilo": "k"}
_PREFIXES |= {"μ": "μ", "u": "μ", "micro": "μ", "g": "G", "giga": "G"}
# The other prefixes and symbols count only in their proper case, since pF, nA and dL would be words or initials.
_STRICT = {
    "m": ("length", "d"),
    "g": ("load", "p n c d"),
    "L": ("volume", "n c d h k"),
    "l": ("volume", "n c d h k"),
    "N": ("load", "n c d h"),
    "Nm": ("torque", "c d"),
    "Pa": ("pressure", "d da"),
    "A": ("current", "p n"),
    "V": ("voltage", "n"),
    "W": ("power", "p n"),
    "Ω": ("resistance", "n T"),
    "Sv": ("dose", "n"),
    "F": ("capacitance", "p n μ m"),
    "H": ("inductance", "n μ m"),
    "T": ("flux-density", "n μ m"),
    "Gy": ("absorbed-dose", "μ m c k"),
    "Ah": ("charge", "m k"),
    "mol": ("amount", "p n μ m k"),
}
_BY_CASE |= {
    written + symbol: (prefix + symbol.casefold(), measure)
    for symbol, (measure, prefixes) in _STRICT.items()
    for prefix in prefixes.split()
    for written in {prefix, prefix.replace("μ", "u")}
}
_PREFIXED = re.compile(
    rf"({'|'.join(_PREFIXES)})({'|'.join(_BASES)})([/·⋅*-].*|(?<=ω)c?m|(?<=pa)s)?", re.IGNORECASE
)
_AFTER_DIGIT = re.compile(r"(?<=[0-9])( ?)([mM][^\W\d]+)")
_DEGREES = str.maketrans("º˚″”“′’", '°°"""\'\'')
_WORD = re.compile(r"(\bin |[(\[])?((?:[^\W\d]|[%‰°˚$€£])[\w/^]*)")
# These are units only in brackets or after "in", as a single letter is.
_ALSO_WORDS = {"in", "min", "point", "points", "bar", "foot", "cc", "ac", "mi", "sec", "day", "days"}
_ALSO_WORDS |= {
    "stone",
    "grains",
    "knots",
    "thou",
    "cal",
    "rem",
    "rad",
    "gon",
    "poise",
    "atm",
    "ms",
    "db",
    "fc",
}
_ALSO_WORDS |= {
    "gf",
    "tf",
    "kp",
    "hp",
    "ppt",
    "pci",
    "cst",
    "ul",
    "qt",
    "dba",
    "newton",
    "kelvin",
    "kilo",
    "oc",
}
_ALSO_NAMES = ("ma", "mn", "mw", "va", "ga", "nm", "uv", "dan")  # as in well MW-1
_AFTER_NUMBER = re.compile(
    r"(?<![\w.,])([0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?) ?([^\s0-9,;:.()][^\s,;:.()]*)( \w)?"
)


@lru_cache(maxsize=1_024)
def _looked_up(unit: str) -> tuple[str, str]:
    """Its usual spelling, and what it measures if that is known."""
    plain = re.sub(r"[\s.^]", "", unicodedata.normalize("NFKC", unit.translate(_DEGREES)))
    plain = re.sub(r"(?<=\w)\(([A-Za-z])\)$", r"\1", plain)  # dB(A), bar(g)
    plain = plain.replace("''", '"')
    joined = re.sub(r"(?<=\w)[-·⋅*](?=\w)", "", plain)  # N·m, ft-lb
    if joined != plain and measure_of(joined) == "torque":
        plain = joined
    if plain in _BY_CASE:
        return _BY_CASE[plain]
    if plain.casefold() in _UNITS and not plain.startswith("mPa"):
        return _UNITS[plain.casefold()]
    return prefixed(plain) or (plain.casefold(), "")


def prefixed(unit: str) -> tuple[str, str] | None:
    """The usual spelling and the measure of a unit such as mΩ, MOhm or kW."""
    found = _PREFIXED.fullmatch(unicodedata.normalize("NFKC", unit))
    if found is None:
        return None
    prefix, base, rest = found.groups("")
    symbol = _BASES.get(base.casefold(), "")
    prefix = _PREFIXES.get(prefix) or _PREFIXES.get(prefix.casefold(), prefix)
    measure = _SYMBOLS[symbol].split()[0] if symbol and not rest else ""
    return prefix + symbol + rest.casefold(), measure


def with_mega_spelt(text: str) -> str:
    """Spells out the prefix M, so that 100 MΩ and 100 mΩ still differ once case is ignored."""

    def spelt(match: re.Match[str]) -> str:
        if match[2] == "mPa":
            return f"{match[1]}millipa"
        return f"{match[1]}mega{match[2][1:]}" if _looked_up(match[2])[0][0] == "M" else match[0]

    return _AFTER_DIGIT.sub(spelt, text)


def usual_spelling(unit: str) -> str:
    return _looked_up(unit)[0]


def same_unit(one: str, other: str) -> bool:
    return _looked_up(one)[0] == _looked_up(other)[0]


def measure_of(unit: str) -> str:
    """What a unit measures, such as "length". It is empty for a unit that is not known here."""
    return _looked_up(unit)[1]


def units_named(text: str) -> list[str]:
    """The units in a text such as "All results in mg/L". A known unit over anything, as mg/dL, is one too."""
    text = re.sub(r"(?i)\bdeg(?:rees?)?\.? ?(?=[cf]\b)|° ", "°", text.replace(" per ", "/"))
    return [
        word
        for lead, word in dict.fromkeys(_WORD.findall(text))
        if measure_of(word) or (len(top := word.partition("/")[0]) > 1 and measure_of(top))
        if lead or not (word.casefold() in _ALSO_WORDS or (len(word) == 1 and word.isalpha()))
        if lead or word == text.strip() or word.casefold() not in _ALSO_NAMES
        if word not in ("Dan", "Newton", "Kelvin")
        if word.casefold() != "a"  # "in a trench", dB(A)
    ]


def unit_in(text: str, number: float) -> str:
    """The one known unit that a sentence gives this number, as in "must reach 28 MPa"."""
    found = {
        _looked_up(unit)[0]: unit
        for figure, unit, goes_on in _AFTER_NUMBER.findall(text)
        if float(figure.replace(",", "")) == abs(number) and measure_of(unit)
        if not (unit in ("in", "a") and goes_on)  # "1 in every 10"
    }
    return next(iter(found.values())) if len(found) == 1 else ""
