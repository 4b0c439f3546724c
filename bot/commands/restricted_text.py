"""Keeps text that was typed in a restricted project, or that names one, from being shown outside it."""

import json
from collections.abc import Iterable

from bot.chat.named_projects import NamesRestricted, named_in
from bot.commands import log_arguments
from bot.commands.base import Command
from bot.commands.confirmation import Unconfirmed
from bot.commands.context import Context
from bot.commands.deliverables.field_forms import Filling
from bot.commands.deliverables.task_menu import StartTask
from bot.commands.proposals.case import Case
from bot.commands.where_typed import restricted_place
from bot.messages import BUTTON_CHARACTERS, listed
from storage import proposals
from tree.nodes import Node
from tree.people import Action

REWORD = "Reword it, and send it from outside {key}."


def restricted_source(command: Command, ctx: Context) -> Node | None:
    """The restricted project that the command's free text was typed in, unless its author has let it out."""
    if not command.writes or command.outside or not ctx.caller.channel:
        return None
    if not (free_text(command) or _has_new_word(command, ctx)):
        return None
    source = restricted_place(ctx)
    return source if source and ctx.knows(source) else None


def _has_new_word(command: Command, ctx: Context) -> bool:
    """Whether an argument is a word of the caller's own, such as a new key, and no number or stored name."""
    return any(
        command.arguments()[name].kind == "word" and any(map(str.isalpha, text))
        for name, text in log_arguments.arguments(command, ctx).words.items()
    )


def free_text(command: Command) -> str:
    """Its prose, its form's boxes, and any other argument of several words. A new argument needs no marking."""
    texts = [
        value
        for argument in command.arguments().values()
        if isinstance(value := getattr(command, argument.name), str)
        if argument.kind == "prose" or (argument.kind == "word" and not argument.hidden and " " in value)
    ]
    texts += command.filled.values() if isinstance(command, Filling) else ()
    return "\n".join(filter(None, texts))


def restricted_named(command: Command, ctx: Context) -> set[str]:
    """The restricted projects that the command's free text names. The gate searches once for each command."""
    if not (ctx.actor and (text := free_text(command))):
        return set()
    home = ctx.find(getattr(command, "node", "") or "") or ctx.here
    # A task becomes a question, which would be posted first and then stopped on these wider grounds.
    loosely = isinstance(command, StartTask)
    return named_in(ctx.org, ctx.caller.who, text, ctx.now, loosely, home.key if home else "")


def elsewhere(ctx: Context, named: set[str], places: Iterable[Node]) -> list[str]:
    """Those of `named` that none of these places is, or lies in."""
    return sorted(named - {above.key for place in places for above in ctx.org.path(place)}) if named else []


def check_named(command: Command, ctx: Context, needs: list[tuple[Action, Node]], named: set[str]) -> None:
    """Stops any change whose text names a restricted project that it is not for.

    A project's own record never takes such text. Anything else, such as a reason, goes once its author agrees.
    """
    if not (named and command.writes):
        return
    target = ctx.find(getattr(command, "node", "") or "")
    others = elsewhere(ctx, named, [*(node for _, node in needs), *filter(None, [target])])
    for action, node in needs if others else ():
        if action in ("ask", "review") or (action == "propose" and node.kind == "project"):
            raise NamesRestricted(node.key, others[0], free_text(command))
    source = restricted_source(command, ctx)  # `check_target` asks about that one
    secret = {key for key in others if ctx.sees(ctx.org.nodes[key]) and not (source and source.key == key)}
    confirm_if_shown_outside(command, ctx, secret, {ctx.org.key}, "Send it again without naming {key}.")


def check_target(command: Command, ctx: Context, source: Node, needed: Iterable[Node]) -> None:
    """Checks where the text would go, before the command acts. An unknown target counts as outside."""
    named = ctx.find(getattr(command, "node", "") or "")
    places = _deciding(ctx, getattr(command, "id", "")) or {n.key for n in ([named] if named else needed)}
    confirm_if_shown_outside(command, ctx, {source.key}, places or {ctx.org.key})


def check_proposal(command: Command, ctx: Context, source: Node) -> None:
    """Checks again before the commit, since a proposal for the project may still go to approvers above it."""
    confirm_if_shown_outside(command, ctx, {source.key}, _deciding(ctx, ctx.details.get("proposal", "")))


def _deciding(ctx: Context, id: str) -> set[str]:
    proposal = proposals.get(ctx.tx, ctx.org.key, id) if id else None
    if proposal is None or proposal.state != "open":
        return set()
    return {duty.node for duty in Case(ctx, proposal).approvals.duties}


def confirm_if_shown_outside(
    command: Command, ctx: Context, sources: set[str], places: set[str], remedy: str = REWORD
) -> None:
    """Asks if words that may be about any of `sources` would be shown in another of `places`."""
    restricted = sorted(key for key in sources if ctx.org.nodes[key].restricted and places - {key})
    if restricted and not command.outside:
        again = command.again("Show it to them all", outside=True)
        fits = len(json.dumps(again.args)) < BUTTON_CHARACTERS
        raise Unconfirmed(
            f"Nothing changed: people outside {listed(restricted)} (restricted) would read what you wrote.",
            f"{remedy.format(key=restricted[0])} If it holds nothing restricted, add `--outside`.",
            *([again] if fits and ctx.caller.surface.forms else []),
        )
