"""What every command is: fields for arguments, a docstring for help, `needs` and `apply`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import cleandoc
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self, get_args, get_origin

import pydantic
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from bot.commands.field_errors import in_plain_words
from bot.messages import OPEN_FORM, Button, Field, FieldKind, FollowUp, Form, Picker, Reply, Style
from tree.errors import BadUsage
from tree.keys import suggest
from tree.nodes import Node
from tree.people import Action
from tree.typed_times import read_minutes

if TYPE_CHECKING:
    from bot.commands.context import Context

ArgumentKind = Literal["word", "node", "who", "channel", "prose", "date", "flag"]
Needs = Iterable[tuple[Action, Node]]


@dataclass(frozen=True)
class Takes:
    kind: ArgumentKind


@dataclass(frozen=True)
class Picks:
    """Marks an id that a form offers in a picker. `label` names a field that is called `id`."""

    picker: Picker
    label: str


class Option:
    """Marks an argument that is given by name, as in `--until 2027-03-31`."""


class Clock:
    """Marks an option that holds a time of day, so that a "pm" or a zone after it is not taken for free text."""


class OwnZone:
    """Marks a day that is not the org's. It stays in words until its command knows the zone."""


class Coming:
    """Marks a date that lies ahead. For any other, `Friday` is the one that has passed."""


class OrNode:
    """Marks an argument that is not always a node, and may be given a node's name when it is."""


@dataclass(frozen=True)
class Lasts:
    """Marks a number of minutes or hours, which may be typed with a unit, as in `15 min`."""

    unit: Literal["minutes", "hours"]


class Several:
    """Marks an argument that may be several words, up to the next argument's choice. Commas join them."""


class Shown:
    """Marks an argument that only a button supplies, such as the version that its card showed."""


_WORD = StringConstraints(strip_whitespace=True, max_length=500)
Word = Annotated[str, _WORD]
NodeKey = Annotated[str, _WORD, Takes("node")]
Who = Annotated[str, _WORD, Takes("who")]
Channel = Annotated[str, _WORD, Takes("channel")]
Prose = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4_000), Takes("prose")]
Flag = Annotated[bool, Takes("flag"), Option]
IF_LEFT_OUT = " If left out,"


def help_text(text: str, **more: Any) -> Any:
    """Gives a field the description that help and forms show. `more` goes to pydantic's `Field`.

    Put the default last, in a sentence that starts "If left out,". A form that requires the field drops that.
    """
    return pydantic.Field(description=text, **more)


def identifier(prefix: str) -> StringConstraints:
    return StringConstraints(
        strip_whitespace=True, to_upper=True, pattern=rf"(?i)^{prefix}-[0-9A-Z]{{1,12}}$"
    )


class Argument(NamedTuple):
    name: str
    kind: ArgumentKind
    required: bool
    option: bool
    hidden: bool
    choices: tuple[str, ...]
    label: str
    description: str
    picker: Picker | None

    @property
    def usage(self) -> str:
        # A positional argument is shown under its own name, because errors about it use that name.
        by_kind = {"date": "DATE", "node": "NODE"} if self.option else {}
        value = by_kind.get(self.kind, self.name.upper())
        text = value if not self.option else f"--{self.name.replace('_', '-')}"
        text += f" {value}" if self.option and self.kind != "flag" else ""
        return text if self.required else f"[{text}]"


class Command(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    words: ClassVar[str]
    topic: ClassVar[str] = "Running"  # its heading in help, which the catalogue sets
    # button: never typed. cli: touches the operator's files. system: reports what a platform said.
    where: ClassVar[Literal["anywhere", "chat", "button", "cli", "system"]] = "anywhere"
    writes: ClassVar[bool] = False
    operator: ClassVar[bool] = False  # a write that the operator may make without `--as`
    orgless: ClassVar[bool] = False  # runs before any org exists
    local: ClassVar[bool] = False  # reads nothing of any project but its `node`
    posts: ClassVar[bool] = False  # may post where it is run, so it needs `caller.audience`
    form_title: ClassVar[str] = ""
    form_fields: ClassVar[tuple[str, ...]] = ()  # all of them by default; a form insists on one marked `!`
    form_submit: ClassVar[str] = "Send"

    outside: Annotated[Flag, Shown, help_text("Lets the text be read outside a restricted project.")] = False
    one_project: Annotated[Flag, Shown, help_text("The other projects in its text are only words.")] = False
    shown_binding: Annotated[
        str, Shown, help_text("What the channel was bound to when the button was made.", exclude=True)
    ] = ""
    read_as: Annotated[
        tuple[str, ...], Shown, help_text("How its names and dates were read.", exclude=True)
    ] = ()

    @classmethod
    def clickable(cls) -> bool:
        return cls.where in ("anywhere", "chat", "button")

    def prepare(self) -> None:
        """Does slow work that needs no database, before the write lock is taken."""

    def waits_for(self) -> tuple[FollowUp, ...]:
        """The stored jobs whose results it depends on, which the command line runs first."""
        return ()

    def people_named(self, platform: str) -> list[str]:
        """The people and groups to ask the platform about before it runs."""
        arguments = self.arguments().values()
        return [getattr(self, a.name).removeprefix("@") for a in arguments if a.kind == "who"]

    @classmethod
    def takes_node(cls, word: str, ctx: "Context") -> bool:
        """Whether the first word of some free text is the optional node before it."""
        return ctx.find(word) is not None

    def may_be_name(self, text: str, ctx: "Context") -> bool:
        """Whether to look for a node with this name. A key always comes first."""
        return ctx.find(text) is None

    def other_readings(self) -> list[Button]:
        """Buttons to offer beside the nodes that a name may mean."""
        return []

    def org_key(self) -> str:
        """The org that the command itself names, as a firm file does."""
        return ""

    def needs(self, ctx: "Context") -> Needs:
        raise NotImplementedError

    def apply(self, ctx: "Context") -> Reply:
        raise NotImplementedError

    def is_intended(self, ctx: "Context") -> bool:
        """Whether a mention that parses as this command is one, and not a sentence that looks like it."""
        return True

    def pressed(self) -> Self:
        """The command as a button or form may run it. Unlike a typed line, it may have waited on screen."""
        return self

    @classmethod
    def build(cls, args: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(_with_lengths(cls, args))
        except ValidationError as invalid:
            raise BadUsage(*_explain(cls, invalid)) from None

    @classmethod
    def arguments(cls) -> dict[str, Argument]:
        return _arguments(cls)

    @classmethod
    def typed_arguments(cls) -> list[Argument]:
        """The arguments that a person can type, with the options last."""
        return sorted((a for a in cls.arguments().values() if not a.hidden), key=lambda a: a.option)

    @classmethod
    def argument_help(cls) -> list[tuple[str, str]]:
        """Each typed argument as the usage line writes it, with its description."""
        return [(argument.usage.strip("[]"), argument.description) for argument in cls.typed_arguments()]

    @classmethod
    def usage(cls) -> str:
        return " ".join([cls.words, *(argument.usage for argument in cls.typed_arguments())])

    @classmethod
    def help(cls) -> list[str]:
        """The docstring's paragraphs. The first is the summary."""
        return [" ".join(part.split()) for part in cleandoc(cls.__doc__ or "").split("\n\n")]

    @classmethod
    def button(cls, label: str, style: Style = "", **args: Any) -> Button:
        return Button(label, cls.words, args, style)

    def again(self, label: str, **changes: Any) -> Button:
        """A button that runs this command once more, with these arguments changed."""
        return Button(label, self.words, self.model_dump(mode="json", exclude_unset=True) | changes)

    @classmethod
    def form_button(cls, label: str, style: Style = "", **args: Any) -> Button:
        return Button(label, OPEN_FORM, {"command": cls.words, "args": args}, style)

    @classmethod
    def form(cls, only: Sequence[str] = (), **args: Any) -> Form:
        """Builds the command's form. `args` prefills the fields that it asks for, and fixes all the others."""
        asked = only or cls.form_fields or [name for name, a in cls.arguments().items() if not a.hidden]
        fields = tuple(_field(cls.arguments()[name.rstrip("!")], name, args) for name in asked)
        fixed = {name: value for name, value in args.items() if name not in {field.name for field in fields}}
        return Form(cls.form_title or cls.words.capitalize(), cls.words, fixed, fields, cls.form_submit)


class SystemCommand(Command):
    """Records something that a platform or a job reported. Nobody can type it."""

    where = "system"
    writes = True

    def needs(self, ctx: "Context") -> Needs:
        return ()


Catalogue = Mapping[str, type[Command]]

_LABELS = {"node": "Project or line", "under": "Its parent", "task": "Task type"}
_PICKED: dict[str, Picker] = {"rule": "rule", "task": "task", "overlay": "node"}
_FIELD_KINDS: dict[ArgumentKind, FieldKind] = {
    "node": "node",
    "prose": "text",
    "flag": "check",
    "who": "person",
    "channel": "channel",
    "date": "date",
}


def _field(argument: Argument, asked: str, args: Mapping[str, Any]) -> Field:
    kind = "choice" if argument.choices else _FIELD_KINDS.get(argument.kind, argument.picker or "line")
    optional = not argument.required and not asked.endswith("!")
    value = str(args.get(argument.name) or "")
    hint = argument.description if optional else argument.description.partition(IF_LEFT_OUT)[0]
    return Field(argument.name, argument.label, kind, optional, value, argument.choices, hint)


@cache
def _arguments(command: type[Command]) -> dict[str, Argument]:
    picks = {
        name: mark
        for name, field in command.model_fields.items()
        for mark in field.metadata
        if isinstance(mark, Picks)
    }
    labels = _LABELS | ({"id": picks["id"].label} if "id" in picks else {})
    return {
        name: Argument(
            name,
            next((mark.kind for mark in reversed(field.metadata) if isinstance(mark, Takes)), "word"),
            field.is_required(),
            Option in field.metadata or Shown in field.metadata,
            Shown in field.metadata,
            tuple(filter(None, get_args(field.annotation)))
            if get_origin(field.annotation) is Literal
            else (),
            field.title or labels.get(name) or name.replace("_", " ").capitalize(),
            field.description or "",
            picks[name].picker if name in picks else _PICKED.get(name),
        )
        for name, field in command.model_fields.items()
    }


def _with_lengths(command: type[Command], args: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments with each length of time as a number in its field's unit."""
    read = dict(args)
    for name, field in command.model_fields.items():
        unit = next((mark.unit for mark in field.metadata if isinstance(mark, Lasts)), None)
        if unit and isinstance(text := args.get(name), str) and (minutes := read_minutes(text)) is not None:
            read[name] = round(minutes) if unit == "minutes" else minutes / 60
            read["read_as"] = (*read.get("read_as", ()), f"I read “{text}” as {read[name]:g} {unit}.")
    return read


def _explain(command: type[Command], invalid: ValidationError) -> tuple[str, str]:
    error = invalid.errors()[0]
    name, given = str(error["loc"][0]), str(error["input"])[:80]
    usage = f"Usage: {command.usage()}"
    if error["type"] == "missing":
        return f"{name.upper()} is missing.", usage
    if error["type"] == "literal_error":
        choices = command.arguments()[name].choices
        return f'{name.upper()}: "{given}" is not one of the choices.', suggest(
            given, choices, f"Use one of {', '.join(choices)}. {usage}"
        )
    if error["type"] == "string_pattern_mismatch":
        return f'"{given}" is not a valid {name}.', usage
    return f"{name.upper()}: {in_plain_words(error)}.", usage
