"""Shows that a template gives its example back, and that nothing of the example's client is left in it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from difflib import SequenceMatcher

from storage.documents.examples.plan import FIXED, PLACEHOLDER, Line, Plan
from storage.documents.writers.formats import own_date
from tree.deliverables.formats import OWN_DATES, Format, locale_for, pattern_for

MAX_FAULTS = 12
_USUAL_DATES = ("long", "iso", "d MMMM yyyy", "MMMM d, yyyy", "dd/MM/yyyy", "M/d/yyyy", "dd.MM.yyyy")
_BULLET = re.compile(r"(?m)^\s*[-+•>]\s+")
_ITEM_NUMBER = re.compile(r"(?m)^\s*([0-9]{1,3})[.)]\s+")
_MARKUP = str.maketrans("", "", "\u2060*_#|`\\")
_NAME = re.compile(r"[^\W\d_]{4,}")
_RUN_TOGETHER = re.compile(r"[a-z][.@_/\\][a-z]")  # a web address, a mailbox or a file's name
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
# They are in names and addresses, and tell of nobody.
_GENERAL = (
    "avenue building chief company corporation director drive east executive finance financial floor "
    "group holdings house lane limited manager miss north officer park partners project road services "
    "south street suite west january february march april june july august september october november "
    "december "
)


def _words(paragraphs: Iterable[str]) -> list[str]:
    text = _ITEM_NUMBER.sub(r"\1. ", _BULLET.sub("", "\n".join(paragraphs)))
    return text.translate(_MARKUP).split()


def differences(expected: Sequence[str], filled: Sequence[str]) -> list[str]:
    """Where the filled template says something else than the example. Spacing and bullets do not count."""
    old, new = _words(expected), _words(filled)
    if "".join(old) == "".join(new):
        return []
    changes = [one for one in SequenceMatcher(None, old, new).get_opcodes() if one[0] != "equal"]
    return [
        f'The example says "{" ".join(old[max(a - 3, 0) : b + 1])[:200]}", '
        f'but the filled template says "{" ".join(new[max(c - 3, 0) : d + 1])[:200]}".'
        for _, a, b, c, d in changes[:MAX_FAULTS]
    ]


def could_write(plan: Plan, day: str) -> bool:
    """Whether the plan writes some day as the example does. An unusual way, as with "3rd", passes."""
    year = re.search(r"\b(?:19|20)[0-9]{2}\b", day)
    if not year:
        return True
    days = [str(date(int(year[0]), 1, 1) + timedelta(count)) for count in range(366)]

    def writes(text: str) -> bool:
        how = (Format(OWN_DATES, pattern_for("date", text), locale_for(plan.locale or "en_US")),)
        return any(own_date(one, how).split() == day.split() for one in days)

    return writes(plan.date_format or "iso") or not any(map(writes, _USUAL_DATES))


def private_words(plan: Plan, lines: Sequence[Line]) -> list[str]:
    """What tells of the example's client: the words that Claude names, and those that code finds in values."""
    fields, texts = plan.by_name(), {line.number: line.text for line in lines}
    ordinary = set(_GENERAL.split()) | {
        word for text in texts.values() for word in _NAME.findall(text) if word.islower()
    }
    found = [word for word in plan.client_words if len(word.strip()) > 1]
    for place in plan.places:
        kind = fields[place.field].type if place.field in fields else "text"
        is_own = (
            place.field == FIXED or plan.is_verdict(place.field) or place.field.endswith((".step", ".words"))
        )
        if is_own or kind in ("choice", "photo") or ("." in place.field and place.field in fields):
            continue
        numbers = range(place.first, min(max(place.first, place.last), len(lines)) + 1)
        value = place.text or "\n".join(texts.get(number, "") for number in numbers)
        value = PLACEHOLDER.sub("", value)
        found += _ADDRESS.findall(value)
        if kind != "section":
            found += [part for part in map(str.strip, value.split("\n")) if len(part) >= 5]
        if kind in ("text", "lines") and not place.field.startswith(("doc.", "signature.")):
            found += [one for one in _NAME.findall(value) if one[0].isupper() and one.lower() not in ordinary]
    return list(dict.fromkeys(word.strip() for word in found if word.strip().lower() not in ordinary))


def leftovers(private: Iterable[str], texts: Iterable[str], allowed: Iterable[str]) -> Iterator[str]:
    """A fault for each private word in these texts, outside the phrases that are allowed."""
    text = "\n".join(" ".join(line.split()) for one in texts for line in one.split("\n"))
    for phrase in allowed:
        text = text.replace(" ".join(phrase.split()), "\n") if phrase.strip() else text
    folded = text.casefold()
    joined = [one for one in folded.split() if _RUN_TOGETHER.search(one)]
    for word in (" ".join(one.split()) for one in private):
        edge = rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])"
        if word.casefold() in folded and (found := re.search(edge, text, re.IGNORECASE)):
            around = text[max(found.start() - 40, 0) : found.end() + 40].replace("\n", " ").strip()
            yield f'"{word}" is from the example, and would stay in "{around}".'
        elif len(squeezed := word.casefold().replace(" ", "")) >= 5:
            yield from (
                f'"{word}" is from the example, and would stay in "{one}".'
                for one in joined
                if squeezed in one
            )
