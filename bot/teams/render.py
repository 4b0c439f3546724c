"""Messages as Adaptive Cards, within Teams' limits. Teams splits text sent with a card, so all is card."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.commands.catalogue import CATALOGUE
from bot.json_object import Json, compact_json
from bot.markdown import defused, split, unlinked
from bot.messages import OPEN_FORM, Button, Form, Message
from bot.teams.elements import BOLD, CODE, Links, code, formatted, label, paragraph, run, runs_of
from bot.teams.inputs import inputs_for

CARD = "application/vnd.microsoft.card.adaptive"
FORM_VERB = "form"
# In UTF-16 code units. Teams refuses a message of about 100 KB, and advises staying under 80.
PAGE_SIZE = 36_000
MARKDOWN_SIZE = 30_000
PIECE_LENGTH = 2_000
BUTTONS_IN_A_ROW = 5  # Teams hides any past the sixth in a menu
SUMMARY_LENGTH = 120

_CODE = re.compile(r"`([^`\n]+)`")
_STYLES = {"primary": "positive", "danger": "destructive"}


class Page(NamedTuple):
    """One Teams message. `summary` is what a notification shows."""

    body: list[Json]
    summary: str

    @property
    def attachment(self) -> Json:
        return attachment(self.body)


def attachment(body: list[Json], actions: Sequence[Json] = ()) -> Json:
    card = {"type": "AdaptiveCard", "version": "1.5", "body": body, "msteams": {"width": "Full"}}
    return {"contentType": CARD, "content": card | ({"actions": list(actions)} if actions else {})}


def pages(message: Message, origin: str = "") -> list[Page]:
    """Lays a message out on as many pages as it takes, with its buttons on the last."""
    bodies: list[list[Json]] = [[]]
    used = 0
    for element in _elements(message, origin):
        needed = size(element) + 1
        if bodies[-1] and used + needed > PAGE_SIZE:
            bodies.append([])
            used = 0
        bodies[-1].append(element)
        used += needed
    words = message.title or message.markdown or message.text or message.note or "Loadpath"
    summary = defused(unlinked(" ".join(re.sub(r"[*`#|<>]", "", words[:SUMMARY_LENGTH]).split())))
    return [Page(body, summary) for body in bodies if body]


def working(request: str) -> Page:
    """Makes the placeholder card. It bears the request's id, by which it can be found again."""
    return Page([paragraph([run("Working on it…", isSubtle=True)], id=request)], "Working on it…")


def size(value: object) -> int:
    return len(compact_json(value).encode("utf-16-le", "replace")) // 2


def order(command: str, args: Json, origin: str) -> Json:
    """Returns what a click sends back. `origin` is where it counts as made, if not where its card is."""
    return {"command": command, "args": args} | ({"origin": origin} if origin else {})


def _elements(message: Message, origin: str) -> Iterator[Json]:
    links = message.links
    for piece in _pieces(message.title):
        yield paragraph([run(piece, **BOLD, size="Medium")])
    if message.markdown:
        for part in split(message.markdown, lambda text: size(formatted(text, links)), MARKDOWN_SIZE):
            yield from formatted(part, links)
    yield from (paragraph(_literal(piece, links)) for piece in _pieces(message.text))
    for name, value in message.facts:
        yield from _fact(name[:PIECE_LENGTH], value, links)
    yield from map(code, _pieces(message.code))
    for piece in _pieces(message.note):
        yield paragraph(_literal(piece, links, size="Small", isSubtle=True))
    buttons = message.buttons + ((message.form.opener(),) if message.form else ())
    actions = [_action(button, number, origin) for number, button in enumerate(buttons)]
    for start in range(0, len(actions), BUTTONS_IN_A_ROW):
        yield {"type": "ActionSet", "actions": actions[start : start + BUTTONS_IN_A_ROW]}


def _fact(name: str, value: str, links: Links) -> Iterator[Json]:
    if not value:
        yield paragraph([run(name, **BOLD, color="Accent")], spacing="Medium")
    for index, piece in enumerate(_pieces(value)):
        lead = [] if index else [run(f"{name}\xa0 ", **BOLD)]
        yield paragraph([*lead, *runs_of(piece, links)], spacing="Small")


def _literal(text: str, links: Links, **style: object) -> list[Json]:
    """Makes runs of literal text. A hint that names the slash command names the mention here."""
    spans = _CODE.split(text.replace("`/loadpath ", "`@Loadpath "))
    return [
        each
        for index, span in enumerate(spans)
        for each in runs_of(span, links, **style | (CODE if index % 2 else {}))
    ]


def _pieces(text: str) -> Iterator[str]:
    """Cuts a long text into pieces, at the end of a line where there is one."""
    while len(text) > PIECE_LENGTH:
        end = text.rfind("\n", 1, PIECE_LENGTH)
        yield text[:end] if end > 0 else text[:PIECE_LENGTH]
        text = text[end + 1 :] if end > 0 else text[PIECE_LENGTH:]
    if text:
        yield text


def _action(button: Button, number: int, origin: str) -> Json:
    """Makes a button. It must say beforehand that it opens a dialog, and a wrong guess costs one more click."""
    data, command = order(button.command, button.args, origin), CATALOGUE.get(button.command)
    look = {"title": label(button.label)} | ({"style": _STYLES[button.style]} if button.style else {})
    if command and "reason!" in command.form_fields and button.label.startswith(command.form_submit):
        card = _unfolding(command.form(**button.args), number, origin)
        return {"type": "Action.ShowCard", **look, "card": card}
    if command and (button.command == OPEN_FORM or button.label.endswith("…") or button.args.get("ask")):
        return {"type": "Action.Submit", **look, "data": data | {"msteams": {"type": "task/fetch"}}}
    return {"type": "Action.Execute", **look, "verb": "run", "data": data, "associatedInputs": "none"}


def _unfolding(form: Form, number: int, origin: str) -> Json:
    """Makes a form that unfolds within the card, so that saying no works wherever saying yes does."""
    data = order(form.command, form.args, origin)
    return {
        "type": "AdaptiveCard",
        "body": inputs_for(form.fields, form=number),
        "actions": [{"type": "Action.Execute", "title": label(form.submit), "verb": FORM_VERB, "data": data}],
    }
