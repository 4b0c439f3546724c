"""How keys and names are compared, and what to suggest when one is misspelt."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

KEY = re.compile(r"\w[\w.\-]{0,63}")
KEY_SHAPE = "up to 64 letters, digits, dots, dashes and underscores"
ACCOUNT = re.compile(r"(?:slack|teams|demo):[\w.\-:@]{1,200}")


def fold(text: str) -> str:
    """The form in which keys and text values are compared."""
    return unicodedata.normalize("NFC", text).strip().casefold()


def letters_and_digits(text: str) -> str:
    """The folded text without spaces and punctuation, so that 26-GT-301 equals 26gt301."""
    return re.sub(r"[\W_]+", "", fold(text))


def closest(word: str, known: Iterable[str], slips: int | None = None) -> str | None:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    if slips is None:
        slips = 1 if len(word) < 5 else 2 if len(word) < 12 else 3
    found = process.extractOne(word, list(known), scorer=OSA.distance, processor=fold, score_cutoff=slips)
    return found[0] if found else None


def suggest(word: str, known: Iterable[str], otherwise: str = "") -> str:
    near = closest(word, known)
    return f"Did you mean {near}?" if near else otherwise


@lru_cache(maxsize=65_536)
def natural(key: str) -> tuple[str | int, ...]:
    """Sorts R-9 before R-10."""
    return tuple(int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", key)))
