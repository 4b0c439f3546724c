"""Decides whether typed text is a command, and which."""

import re
from contextlib import suppress

from bot.commands import parser, which_node
from bot.commands.access.app_connections import Connect
from bot.commands.answers.numbers import UnclearDocument, names_a_document, with_ids
from bot.commands.base import Command
from bot.commands.catalogue import CATALOGUE
from bot.commands.confirmation import Confirming, Unconfirmed
from bot.commands.context import Caller, Context
from bot.commands.help import Help, typed
from bot.commands.name_search import nodes_named, people_named, plain
from bot.commands.name_words import names_joined
from bot.commands.names import with_keys
from bot.gate import context
from storage.database import Transaction
from tree.errors import BadUsage, Refused
from tree.keys import closest
from tree.project_mentions import JOB_NUMBER
from tree.times import Instant, date_of

IN_CHAT = typed(CATALOGUE, "chat")
_FIRST_WORDS = {words.split()[0] for words in (*IN_CHAT, *parser.RENAMED)}
_CREDENTIAL_SET = re.compile(r"(?:/?loadpath\s+)?credentials?\s+set\s", re.IGNORECASE)
SECRET_IN_CHAT = "credential set …"
MAX_SLIP_WORDS = 5
_QUESTIONS = ("can ", "help", "rules", "why ")  # commands that people end with a question mark
_COMMON = ("help", "rules", "tree", "unbind")  # any other lone word is likelier meant as it stands


def parse(tx: Transaction, text: str, caller: Caller, now: Instant) -> Command:
    ctx = context(tx, caller, now)
    if without_secret(text) == SECRET_IN_CHAT:
        raise secret_in_chat()
    tokens = parser.tokenize(text)
    tokens = names_joined(parser.lookup(tokens, IN_CHAT), tokens, ctx, strangers=True)
    try:
        return which_node.or_question(_parse(tokens, ctx), tokens, ctx) if tokens else Help()
    except BadUsage as misuse:
        raise which_node.name_for_key(parser.lookup(tokens, IN_CHAT), tokens, ctx) or misuse from None


def without_secret(text: str) -> str:
    """Somebody may try `credential set` in chat. What follows it is then neither stored nor sent on."""
    return SECRET_IN_CHAT if _CREDENTIAL_SET.match(text) else text


def might_be_command(text: str) -> bool:
    """Spares most questions a trip to the database."""
    words = text.split(maxsplit=MAX_SLIP_WORDS)
    return len(words) <= MAX_SLIP_WORDS or words[0].lower() in _FIRST_WORDS


def mentioned(tx: Transaction, text: str, caller: Caller, now: Instant) -> tuple[Command | None, str]:
    """The command that a mention's whole text is. If its author should be asked first, also its text."""
    ctx = context(tx, caller, now)
    asks = text.endswith("?")
    tokens = parser.tokenize(text.rstrip("?") if text.lower().startswith(_QUESTIONS) else text)
    try:
        joined = names_joined(parser.lookup(tokens, IN_CHAT), tokens, ctx, strangers=False)
    except BadUsage:  # its words fit two projects, so it is taken as talk
        return None, ""
    if (command := _whole(joined, ctx)) and not (asks and _terse(command)):
        if isinstance(command := which_node.or_question(command, joined, ctx), which_node.WhichNode):
            return command, ""
        return command, text if _could_be_talk(command, joined, ctx) else ""
    keyed = None if asks else which_node.with_key_for_name(parser.lookup(tokens, IN_CHAT), tokens, ctx)
    if keyed and (command := _whole(keyed, ctx)):
        return command, "".join(token.raw for token in keyed).strip()
    may_be_slip = len(tokens) <= MAX_SLIP_WORDS or tokens[0].text.lower() in parser.RENAMED
    fixed = parser.corrected(tokens, IN_CHAT) if may_be_slip and not asks else None
    if not fixed or (len(tokens) == 1 and not closest(text, _COMMON, slips=1)):
        return None, ""
    command = _whole(fixed, ctx)
    if command and isinstance(command := which_node.or_question(command, fixed, ctx), which_node.WhichNode):
        return command, ""
    return command, "".join(token.raw for token in fixed).strip() if command else ""


def _terse(command: Command) -> bool:
    return command.writes and " " not in command.words


def _could_be_talk(command: Command, tokens: list[parser.Token], ctx: Context) -> bool:
    """As in `pause 26GT301 pour if it rains`, or `close Roads`: a change with only loose words, or a name."""
    kinds = {command.arguments()[name].kind for name in command.model_fields_set - {"read_as"}}
    if not _terse(command) or any(token.quoted for token in tokens):
        return False
    if kinds == {"node"} and not isinstance(command, Confirming):
        return _is_also_its_name(getattr(command, "node", ""), ctx)
    return kinds == {"node", "prose"}


def _is_also_its_name(key: str, ctx: Context) -> bool:
    """Whether a key is a word of its node's name, so that somebody may write it who knows of no keys."""
    node = ctx.find(key) if key.isalpha() else None
    return bool(node and ctx.sees(node) and plain(key).strip() in plain(node.name).split())


def _whole(tokens: list[parser.Token], ctx: Context) -> Command | None:
    with suppress(BadUsage):
        command = _parse(tokens, ctx) if parser.lookup(tokens, IN_CHAT) else None
        if command and command.words == "clients" and len(tokens) == 2 and tokens[1].quoted:
            return command  # whether or not there is such a client, or the reply would tell
        if command and _is_intended(command, ctx) and not _reads_as_a_sentence(command, tokens, ctx):
            return command
    return None


def _is_intended(command: Command, ctx: Context) -> bool:
    try:
        if not names_a_document(command, ctx):
            return False
        command = with_ids(command, ctx)
        with suppress(Unconfirmed):  # a part of a name is no sign of a command
            named = with_keys(command, ctx)
            command = named if _names_are_whole(command, ctx) else command
        return command.is_intended(ctx)
    except UnclearDocument:  # the gate will ask which
        return True


def _names_are_whole(command: Command, ctx: Context) -> bool:
    """Whether it reads as it would if it changed something, and so guessed at nothing."""
    for argument in command.arguments().values():
        text = getattr(command, argument.name)
        if text and argument.kind == "node" and not (ctx.find(text) or _is_whole_name(text, ctx)):
            return False
        if text and argument.kind == "who" and not command.writes and not ctx.principal(text):
            return any(one.whole for one in people_named(ctx, text))
    return True


def _is_whole_name(text: str, ctx: Context) -> bool:
    """A channel's name that chat did not link counts too: nobody writes one in a sentence by chance."""
    return any(one.whole or text.startswith("#") for one in nodes_named(ctx, text))


def _reads_as_a_sentence(command: Command, tokens: list[parser.Token], ctx: Context) -> bool:
    """`tree roots` and `preview the report` parse, but nothing in them marks a command."""
    given = [a for name, a in command.arguments().items() if name in command.model_fields_set]
    nodes = [getattr(command, a.name) for a in given if a.kind == "node"]
    if any(key[-1] in "?.!" for key in nodes if key):
        return True
    if " " in command.words or isinstance(command, Help | Connect) or any(token.quoted for token in tokens):
        return False
    if not given or any(a.option or a.kind not in ("node", "prose") for a in given):
        return False
    only_reads = not command.writes and all(a.kind == "node" for a in given)
    if only_reads and all(_is_whole_name(key, ctx) for key in nodes):
        return False
    return not any(ctx.find(key) or JOB_NUMBER.search(key) for key in nodes)


def _parse(tokens: list[parser.Token], ctx: Context) -> Command:
    command = parser.lookup(tokens, IN_CHAT) or Command
    return parser.parse(
        tokens,
        IN_CHAT,
        lambda word: ctx.here is None or command.takes_node(word, ctx),
        lambda: date_of(ctx.now, ctx.org.timezone),
    )


def secret_in_chat() -> Refused:
    return Refused(
        "A secret is never taken in chat, and I have not kept this.",
        "Delete your message, replace that secret, and use `loadpath credential set` on the command line.",
    )
