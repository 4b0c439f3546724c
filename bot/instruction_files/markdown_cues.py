"""The words that show when a heading, a lead-in or a step must stay with its neighbours."""

import re

NUMBERED_RULE = re.compile(r"\s*\[?[A-Z]{1,3}-\d+\b")
_NEGATION = re.compile(
    r"(?i)\b(not|no|never|don['’]?ts?|avoid|forbidden|prohibited|banned|disallowed|deprecated|obsolete)\b"
    r"|n['’]t\b|[❌🚫]"
)
_POINTS_AHEAD = re.compile(r"(?i)\b(following|follows|below|these)\b[^.!?]*.?$")
_PROCEDURE = re.compile(r"(?i)\b(steps?|workflow|procedure|process|order|sequence|how to)\b")
_NEXT_STEP = re.compile(r"(?i)(first|then|next|finally|afterwards|repeat)\b|.*\bstep \d")


def negates(heading: str) -> bool:
    """Whether a heading reverses what is under it. Such a heading is never taken for a mere name."""
    return bool(_NEGATION.search(heading))


def introduces(text: str) -> bool:
    """Whether a line introduces the list after it.

    Anything but a finished sentence does: cut off from "**Do not**", a list would say the opposite.
    """
    text = text.strip(" \t\n*_")
    is_own = text.startswith("@") or (NUMBERED_RULE.match(text) and not text.endswith(":"))
    return not is_own and (not text.endswith((".", "!", "。")) or bool(_POINTS_AHEAD.search(text)))


def are_steps(heading: str, items: list[str]) -> bool:
    return bool(_PROCEDURE.search(heading) or any(map(_NEXT_STEP.match, items)))
