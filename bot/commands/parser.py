"""Turns typed words into a command, for chat and the command line alike."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from itertools import takewhile
from typing import Any, NamedTuple

from bot.commands.base import Argument, Catalogue, Clock, Coming, Command, Lasts, OwnZone, Several
from tree.errors import BadUsage
from tree.keys import closest, suggest
from tree.triggers import zone_at_start
from tree.typed_times import LONGEST, in_words, read_day, read_minutes

# Phones send curly quotes, and turn two hyphens into a dash. A quote counts only around whole words.
_TOKEN = re.compile(
    r"""(?:["“„]([^"“”„]*(?:["”](?!\s|$)[^"“”„]*)*)["”“]|['‘]([^'‘’\n]*)['’]|«([^«»]*)»)(?:\s+|$)|(\S+)\s*"""
)
_OPTION = re.compile(r"(--|—|–)([A-Za-z][\w-]*)(?:=(.*))?", re.DOTALL)
_LEAP_DAY = date(2000, 2, 29)  # from which every day of the calendar can be named
# Former names, which run nothing. Old cards and old habits still carry them, and are told the new one.
RENAMED = {"restore": "unarchive"}


class Token(NamedTuple):
    text: str
    raw: str  # with its quotes and the space after it
    quoted: bool = False


def tokenize(text: str) -> list[Token]:
    return [
        Token(match[match.lastindex or 0], match[0], match.lastindex != 4)
        for match in _TOKEN.finditer(text.strip())
    ]


def is_option(token: Token) -> bool:
    return not token.quoted and bool(_OPTION.fullmatch(token.text))


def is_name_word(token: Token) -> bool:
    """Whether it looks like a word of somebody's name, as Otto and O'Neil do."""
    return not token.quoted and token.text[:1].isupper() and not re.search(r"[\d:,]", token.text.rstrip(","))


def from_argv(argv: Sequence[str]) -> list[Token]:
    return [Token(word, word + " ", " " in word and not word.startswith("--")) for word in argv]


def lookup(tokens: Sequence[Token], catalogue: Catalogue) -> type[Command] | None:
    words = [token.text.lower() for token in tokens[:2]]
    return catalogue.get(" ".join(words)) or catalogue.get("".join(words[:1]))


def corrected(tokens: Sequence[Token], catalogue: Catalogue) -> list[Token] | None:
    """Returns the same tokens with a misspelt or renamed command put right."""
    if tokens and (name := RENAMED.get(tokens[0].text.lower())):
        return [Token(name, name + " "), *tokens[1:]]
    for length in (2, 1):
        names = [name for name in catalogue if name.count(" ") == length - 1]
        if len(tokens) >= length and (near := closest(" ".join(t.text for t in tokens[:length]), names)):
            return [*(Token(word, word + " ") for word in near.split()), *tokens[length:]]
    return None


def parse(
    tokens: Sequence[Token],
    catalogue: Catalogue,
    is_node: Callable[[str], bool],
    today: Callable[[], date] | None = None,
) -> Command:
    """`is_node` settles whether the first word of some prose is really the optional node before it.

    `today` is the org's. A day's name becomes a date here, so that a button pressed later means the same day.
    """
    command = lookup(tokens, catalogue)
    if command is None:
        raise _unknown(tokens, catalogue)
    args: dict[str, Any] = {}
    rest = _take_options(command, list(tokens[len(command.words.split()) :]), args)
    positional = [argument for argument in command.arguments().values() if not argument.option]
    for index, argument in enumerate(positional):
        if not rest:
            break
        if argument.kind == "prose":
            args[argument.name] = prose(rest)
            rest = []
        elif Several in command.model_fields[argument.name].metadata:
            args[argument.name] = _several(rest, positional[index + 1].choices)
        elif argument.kind == "date":
            args[argument.name] = _time(command, argument, rest)
        elif not _left_out(argument, positional[index + 1 :], rest, is_node):
            word = rest.pop(0).text
            args[argument.name] = word.lower() if argument.choices else word
    if rest:
        raise BadUsage(f'I did not expect "{rest[0].text[:80]}".', f"Usage: {command.usage()}")
    return command.build(with_days(command, args, today) if today else args)


def with_days(command: type[Command], args: dict[str, Any], today: Callable[[], date]) -> dict[str, Any]:
    """The arguments with a date in place of each of the org's days that is in words."""
    read = dict(args)
    for name, argument in command.arguments().items():
        text, marks = args.get(name), command.model_fields[name].metadata
        is_in_words = argument.kind == "date" and isinstance(text, str) and not text[:4].isdigit()
        if is_in_words and text and OwnZone not in marks:
            day = day_meant(str(text), today(), Coming in marks)
            read[name] = str(day)
            read["read_as"] = (*read.get("read_as", ()), f"I read “{text}” as {in_words(day)}.")
    return read


def day_meant(text: str, today: date, ahead: bool) -> date:
    if day := read_day(text, today, ahead):
        return day
    raise BadUsage(
        f'I cannot tell which day "{text[:80]}" is.', "Write it as Friday, 31 March or 2027-03-31."
    )


def _time(command: type[Command], argument: Argument, rest: list[Token]) -> str:
    """Takes as many of the words as make a day or a length of time, or else one."""
    lasts = any(isinstance(mark, Lasts) for mark in command.model_fields[argument.name].metadata)
    count = 1
    for length in range(2, min(LONGEST, len(rest)) + 1):
        text = " ".join(token.text for token in rest[:length])
        if rest[0].quoted or rest[length - 1].quoted or rest[length - 1].text.lower() in ("the", "of"):
            continue
        if read_minutes(text) is not None if lasts else read_day(text, _LEAP_DAY, ahead=True):
            count = length
    return " ".join(rest.pop(0).text for _ in range(count))


def _several(rest: list[Token], choices: Sequence[str]) -> str:
    """Takes the words before the first of the choices, or one word if none of those follows."""
    count = next((at for at, token in enumerate(rest) if at and token.text.lower() in choices), 1)
    words: list[str] = []
    in_a_name = False
    for token in [rest.pop(0) for _ in range(count)]:
        if in_a_name and is_name_word(token):
            words[-1] += " " + token.text.strip(",")
        else:
            words.append(token.text.strip(","))
        in_a_name = is_name_word(token) and not token.text.endswith(",")
    if " ".join(words).lower() == "everyone in the firm":
        return words[0]
    return ",".join(word for word in words if count == 1 or word.lower() not in ("", "and", "&"))


def prose(tokens: Sequence[Token]) -> str:
    """Free text as it was typed, less the quotes if they enclose all of it."""
    return tokens[0].text if len(tokens) == 1 else "".join(token.raw for token in tokens).strip()


def node_and_text(command: type[Command], tokens: Sequence[Token]) -> tuple[str, list[Token]]:
    """If free text follows the command's optional node: that argument's name, and the words of both."""
    positional = [argument for argument in command.arguments().values() if not argument.option]
    if [argument.kind for argument in positional[-2:]] != ["node", "prose"] or positional[-2].required:
        return "", []
    rest = _take_options(command, list(tokens[len(command.words.split()) :]), {})
    return positional[-1].name, rest[len(positional) - 2 :]


def _left_out(
    argument: Argument, later: list[Argument], rest: list[Token], is_node: Callable[[str], bool]
) -> bool:
    if argument.required or not later:
        return False
    if len(rest) <= sum(other.required for other in later):
        return rest[0].quoted or later[-1].kind != "prose" or not is_node(rest[0].text)
    if later[-1].kind != "prose" or (len(rest) == len(later) + 1 and rest[-1].quoted):
        return False
    return not is_node(rest[0].text)


def _take_options(command: type[Command], tokens: list[Token], args: dict[str, Any]) -> list[Token]:
    options = {name: a for name, a in command.arguments().items() if a.option and not a.hidden}
    if command.writes and any(a.kind == "prose" for a in command.arguments().values()):
        options["one_project"] = command.arguments()["one_project"]
    if command.writes:  # the gate tells of these two when they are needed
        options["outside"] = command.arguments()["outside"]
    rest, waiting = [], list(tokens)
    stream = _taken_from(waiting)
    for token in stream:
        match = None if token.quoted else _OPTION.fullmatch(token.text)
        name = match[2].lower().replace("-", "_") if match else ""
        if match is None or (match[1] != "--" and not closest(name, options)):
            rest.append(token)
        elif name not in options:
            known = [f"--{name.replace('_', '-')}" for name in options]
            hint = suggest(f"--{match[2]}", known, f"Usage: {command.usage()}")
            raise BadUsage(f"{command.words} has no option --{match[2]}.", hint)
        elif name in args:
            raise BadUsage(f"--{match[2]} is given twice.", "Give it once.")
        elif match[3] is not None or options[name].kind == "flag":
            args[name] = (
                True if match[3] is None else _braced(Token(match[3], token.raw.partition("=")[2]), stream)
            )
        elif (value := next(stream, None)) is None or (not value.quoted and value.text.startswith("--")):
            raise BadUsage(f"--{match[2]} needs a value.", f"Usage: {command.usage()}")
        elif options[name].kind == "date" or any(
            isinstance(mark, Lasts) for mark in command.model_fields[name].metadata
        ):
            waiting.insert(0, value)
            args[name] = _time(command, options[name], waiting)
        elif Clock in command.model_fields[name].metadata:
            args[name] = _clock(value, waiting)
        else:
            args[name] = _braced(value, stream)
    return rest


def _clock(value: Token, rest: list[Token]) -> str:
    """Takes a time with its am or pm, and asks about a zone that follows it."""
    text = value.text
    if rest and not rest[0].quoted and rest[0].text.lower().replace(".", "") in ("am", "pm"):
        text += rest.pop(0).text
    words = [token.text for token in takewhile(lambda one: not (one.quoted or is_option(one)), rest)]
    if zone := zone_at_start(words):
        raise BadUsage(
            f'Is "{zone[:80]}" the time zone?',
            "If so, give it as --zone with a name such as America/New_York. If not, put the request in quotes.",
        )
    return text


def _taken_from(tokens: list[Token]) -> Iterator[Token]:
    while tokens:
        yield tokens.pop(0)


def _braced(first: Token, stream: Iterator[Token]) -> str:
    """An option's value. One that opens a brace runs on to where it closes, with no need for quotes."""
    if first.quoted or not first.text.startswith("{"):
        return first.text
    taken, depth = [first], first.text.count("{") - first.text.count("}")
    while depth > 0:
        if (token := next(stream, None)) is None:
            raise BadUsage(f'"{first.text[:80]}" opens a brace that is not closed.', "Close it with }.")
        taken.append(token)
        depth += token.text.count("{") - token.text.count("}")
    return prose(taken)


def instead_of(words: str) -> str:
    """Says what to do about a button or form whose command is gone."""
    if name := RENAMED.get(words):
        return f"Nothing changed: `{words}` is now called `{name}`. Send the command again with that word."
    return "`help` lists what I can do."


def _unknown(tokens: Sequence[Token], catalogue: Catalogue) -> BadUsage:
    word = tokens[0].text.lower()[:80] if tokens else ""
    hint = "`help` lists the commands."
    if (fixed := corrected(tokens, catalogue)) and (command := lookup(fixed, catalogue)):
        hint = f"Did you mean `{command.usage()}`?"
    if family := [name for name in catalogue if name.startswith(word + " ")]:
        asked = " ".join(token.text for token in tokens[:2])[:80]
        return BadUsage(
            f"There is no command `{asked}`.", suggest(asked, family, f"Try: {', '.join(family)}.")
        )
    return BadUsage(f"There is no command `{word}`.", hint)
