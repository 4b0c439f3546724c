"""A drafted task type in plain words."""

import re

from bot.commands.task_types.building import Built
from bot.commands.task_types.simple import kind_in_words
from bot.messages import Button, Fact, Message, counted, section
from storage.documents.examples.plan import FIXED, NAMED, Plan, Value
from storage.task_drafts import KEPT_DAYS, Content, Draft
from tree.deliverables.expression_words import read_out
from tree.deliverables.spec import NAMING

_SLOTS = {"project": "project number", "task": "task type", "YYYY": "year", "YY": "year"}
_TAG = re.compile(rf"\{{\{{ *([\w.]+).*?\}}\}}|{NAMED.pattern}|\{{%.*?%\}}")


def in_words(expression: str, plan: Plan) -> str:
    return read_out(expression, {name: one.label for name, one in plan.by_name().items()})


def _about(one: Value, plan: Plan) -> str:
    parts = [
        f"worked out as {in_words(one.formula, plan)}" if one.formula else kind_in_words(one),
        f"in {one.unit}" if one.unit and (one.formula or kind_in_words(one) != "percent") else "",
        one.min and f"at least {one.min}",
        one.max and f"at most {one.max}",
        "optional" if one.optional else "",
        "filled in by the last signer" if one.reviewer else "",
    ]
    text = ", ".join(filter(None, parts))
    return text[0].upper() + text[1:]


def as_worded(text: str, plan: Plan) -> str:
    """A template's words or new ones, with each field's label in brackets in place of its tag or key."""
    labels = {name: one.label for name, one in plan.by_name().items()}
    return _TAG.sub(lambda tag: f"[{labels.get(name, name)}]" if (name := tag[1] or tag[2]) else "", text)


def _paper(built: Built, content: Content) -> list[Fact]:
    tagged, plan = built.tagged, built.plan
    if not tagged:
        return [
            ("Written on", "Its own template" if built.spec.docx or built.spec.xlsx else "The letterhead")
        ]
    facts = [("Written on", "Its own template, as changed" if built.kind == "template" else "Your file")]
    if built.proved:
        facts.append(("Tested", "Filled with your example's values, it gives your example's text."))
    named = [one.text for one in plan.places if re.fullmatch(r"signature\.\d\.name", one.field) and one.text]
    if built.proved and named:
        whole = " and ".join(f"“{text[:120]}”" for text in dict.fromkeys(named))
        facts.append(("Signers", f"Each signer's name, as I know it, replaces the whole of {whole}."))
    for place in [one for one in plan.places if one.field == FIXED][:10]:
        old = f"“{as_worded(place.text, plan)[:120]}”" if place.text else "A passage"
        facts.append(
            ("Reworded", f"{old} is now “{as_worded(place.instead, plan)[:300]}”")
            if place.instead
            else ("Left out", old)
        )
    if content.example:
        pictures = [counted(tagged.pictures_dropped, "picture")] if tagged.pictures_dropped else []
        facts.append(("Taken out", ", ".join([*content.removed, *pictures]).capitalize()))
        kept = [f"“{phrase[:120]}”" for phrase in plan.firm_phrases[:10]]
        kept += [counted(tagged.pictures_kept, "picture")] if tagged.pictures_kept else []
        kept += content.kept
        facts += [("Kept as the firm's own", ", ".join(kept))] if kept else []
    return facts


def _by_verdict(built: Built) -> list[Fact]:
    if not built.plan.checks:
        return []
    facts = []
    for one in built.plan.claims:
        other = "fail" if one.holds_on == "pass" else "pass"
        words = as_worded(one.otherwise.strip(), built.plan)
        instead = f"“{words[:300]}”" if words else "left out"
        facts.append((f"Only on a {one.holds_on}", f"“{one.text[:300]}”\nOn a {other}: {instead}"))
    for words in dict.fromkeys(one.instead for one in built.plan.places if built.plan.is_verdict(one.field)):
        facts += [("Pass / fail is worded", words[:300])] if words else []
    which = "passing" if built.verdict == "fail" else "failing"
    return [
        *facts[:12],
        ("Read both samples", f"Every other sentence is in the {which} one too. Is it true there?"),
    ]


def buttons(draft: Draft, ready: bool) -> tuple[Button, ...]:
    args = {"draft": draft.id}
    propose = Button("Propose it", "task send", args | {"version": draft.version}, "primary")
    blank = Button("Show it blank", "task sample", args)
    change, discard = Button("Change…", "task correct", args), Button("Discard", "task discard", args)
    return (propose, change, blank, discard) if ready else (change, discard)


def card(draft: Draft, content: Content, built: Built, line: str, can_reply: bool) -> Message:
    plan = built.plan
    fields = []
    for one in plan.fields:
        computed = [f"{column.label}: {_about(column, plan)}" for column in one.columns if column.formula]
        fields.append((one.label, ". ".join([_about(one, plan), *computed])))
    steps = [
        f"{one.name} (a {one.by})" + (f" if {in_words(one.when, plan)}" if one.when else "")
        for one in plan.review
    ]
    checks = [
        (one.name, in_words(one.test, plan) + (", in each row" if one.each else "")) for one in plan.checks
    ]
    checks += [("Your example", "Fails these checks")] if built.proved and built.verdict == "fail" else []
    named = re.sub(
        r"\{(\w+)\}",
        lambda slot: (
            "1".zfill(len(slot[1])) if set(slot[1]) == {"N"} else f"[{_SLOTS.get(slot[1], slot[1])}]"
        ),
        plan.naming or NAMING,
    )
    facts = [
        *section("Fields", fields),
        *section("Checks", [*checks, *_by_verdict(built)]),
        ("The document", ""),
        ("Signed by", ", then ".join(steps) or "One reviewer"),
        *built.figures,
        ("Filed as", named),
        *([("Claude is told", plan.instructions)] if plan.instructions else []),
        *_paper(built, content),
    ]
    how = "reply under your message or press Change…" if can_reply else "press Change…"
    look = (
        " Read it blank before you propose it: all that stays goes to every client."
        if content.example
        else ""
    )
    return Message(
        f"Draft for {line}: {plan.name}",
        text=f"{plan.remark[:500]} To correct it, {how}{look}".strip(),
        facts=tuple(facts),
        note=f"{draft.id} · only you see it · kept for {KEPT_DAYS} days",
        buttons=buttons(draft, ready=True),
    )
