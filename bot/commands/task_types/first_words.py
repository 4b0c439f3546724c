"""What can be read with no model in the words that come with a file: the type's name, and who signs."""

import re
from textwrap import shorten

from storage.documents.examples.plan import Plan, PlannedStep
from tree.keys import fold

_ASKING = re.compile(r"(?i)^(?:please )?(?:make|create|draft) (?:a |an )?(?:new )?task type[^:.]*[:.]?\s*")
_SENTENCES = re.compile(r"[.;\n]\s+|\n|,? (?=signed by )", re.IGNORECASE)
_ARTICLE = r"(?:an?|the|our) "
_WHO = rf"(?:{_ARTICLE})?([^\W\d_]+(?:[ -][^\W\d_]+)??)"
_SIGNER = re.compile(rf"(?:signed )?(?:by )?{_WHO}(?: signs(?: it)?)?(?: first)?", re.IGNORECASE)
_THEN = re.compile(r",? (?:and )?then ", re.IGNORECASE)
_SIGNS = re.compile(r"(?i)^signed by |\bsigns\b")
_NO_TITLE = {"no", "not", "nobody", "never", "only", "also", "always", "or", "and", "either", "both", "two"}
_NO_TITLE |= {"anyone", "someone", "everyone", "one", "client", "customer", "signs", "approves", "maybe"}


def _steps(sentence: str) -> list[PlannedStep]:
    """None, unless the whole sentence is a list of signers."""
    parts = [_SIGNER.fullmatch(part) for part in _THEN.split(sentence)]
    names = [part[1] for part in parts if part and not _NO_TITLE & set(fold(part[1]).split())]
    if not _SIGNS.search(sentence) or len(set(map(fold, names))) < len(parts):
        return []
    return [
        PlannedStep(name=name[0].upper() + name[1:], by="lead" if fold(name) == "lead" else "reviewer")
        for name in names
    ]


def plan_from(said: str, plain_name: str) -> Plan:
    """Its remark says what was assumed, and what was not understood."""
    name, steps, unread = "", list[PlannedStep](), list[str]()
    sentences = (one.strip(" .") for one in _SENTENCES.split(_ASKING.sub("", said.strip())))
    for at, sentence in enumerate(filter(None, sentences)):
        title = re.sub(rf"(?i)^{_ARTICLE}", "", sentence.rpartition(":")[2].strip())
        if not steps and (steps := _steps(sentence)):
            continue
        if at == 0 and 0 < len(title.split()) <= 4 and not _SIGNS.search(title):
            name = title[0].upper() + title[1:]
        else:
            unread.append(sentence)
    open_steps = " or ".join(one.name for one in steps if one.by == "reviewer")
    assumed = f"Any reviewer can sign as {open_steps}, unless you add “by lead”." if open_steps else ""
    return Plan(
        name=name or plain_name, review=steps, remark=f"{not_read('. '.join(unread))} {assumed}".strip()
    )


def not_read(words: str) -> str:
    if not words.strip():
        return ""
    return f"With no Claude key, I did not act on “{shorten(words, 200, placeholder='…')}”."
