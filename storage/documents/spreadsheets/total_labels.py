"""The words by which a row calls itself a total, an average or no item of its list. Labels are in lower case."""

import re

_TOTALS = (
    "total|totals|totaal|totale|totales|totaux|totalt|sum|summe|summa|suma|soma|somme|gesamt|gesamtsumme|insgesamt"
    "|zwischensumme|endsumme|razem|celkem|yhteensä|итого|всего|合计|合計|小计|小計|总计|總計|総計|합계|소계"
)
_SUMMARIES = (
    "average|avg|mean|median|minimum|maximum|min|max|count|std dev|mittelwert|durchschnitt|moyenne|promedio"
)
_TOTAL = (
    rf"(?:(?:grand|sub|sous|page|report)[ -]?)?(?:{_TOTALS})(?: g[eé]n[eé]ral)?|(?:carried|brought) forward"
)
BARE_TOTAL = re.compile(rf"\W*(?:{_TOTAL})(?: \(.*\))?\W*")
NAMED_TOTAL = re.compile(rf"\W*(?:{_TOTAL})\b.*|(?:\S+\s+){{0,7}}\W*(?:{_TOTAL})\W*", re.DOTALL)
BARE_SUMMARY = re.compile(rf"\W*(?:{_SUMMARIES})\W*")
NO_ITEM = re.compile(
    r"\W*(?:(?:of which|thereof|davon|(?:opening|closing) balance)\b.*|(?:bal\S* )?[bc]/f(?:wd)?\W*)"
)
ENDS_IN_TOTAL = re.compile(rf".*\b(?:{_TOTAL})\W*|\W*(?:{_TOTAL}) (?:for|of)\b.*", re.DOTALL)
# Every label above holds one of these. Looking for them is many times faster than a pattern.
STEMS = {word[:4] for word in f"{_TOTALS}|{_SUMMARIES}|forward".split("|")}
STEMS |= {"of which", "thereof", "davon", "g balance", "b/f", "c/f"}
_STARTS_LIKE_A_TOTAL = re.compile(r"(?:total|sum) +(?!for |of )\w.*")
_ACCOUNTING = re.compile(
    r"\b(?:due|owed|owing|paid|payable|receivable|outstanding|amount|value|balance|net|gross|vat|tax|incl?|excl?"
    r"|income|revenue|turnover|sales|(?:cost|expense|payment|receipt|asset|charge|fee|hour|overhead)s?"
    r"|expenditure|spend|liabilities|equity|in|out|to date|ytd|year|month|week|day|q[1-4])\b"
)


def may_be_a_name(label: str) -> bool:
    """Whether a label that starts as a total's does could be a firm's, as Total Fitness is and Total due is not."""
    return bool(_STARTS_LIKE_A_TOTAL.fullmatch(label)) and not _ACCOUNTING.search(label)


def is_telling(text: str) -> bool:
    lower = text.strip().lower()
    return bool(NAMED_TOTAL.fullmatch(lower) or BARE_SUMMARY.fullmatch(lower))


def is_bare_total(label: str) -> bool:
    return bool(BARE_TOTAL.fullmatch(label))


def name_in_total(label: str) -> str:
    """What a label is the total of: "roof" for "Total for Roof:"."""
    rest = re.sub(rf"\b(?:{_TOTAL})\b(?: (?:for|of)\b)?", " ", label.lower())
    return " ".join(re.findall(r"\w+", rest))
