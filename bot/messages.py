"""The platform-neutral message. Every field is literal text, except `markdown`, which is Claude's."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, get_args

from storage.serialization import adapter
from tree.errors import Refused
from tree.readers import Topic

Style = Literal["", "primary", "danger"]
# These ask the bot for their choices as somebody types.
Picker = Literal[
    "node",
    "rule",
    "task",
    "routine",
    "proposal",
    "answer",
    "node_or_answer",
    "request",
    "exception",
    "new_folder",
    "shut_folder",
    "action",
]
PICKERS = get_args(Picker)
FieldKind = Literal["line", "text", "choice", "check", "person", "people", "channel", "date", "file", Picker]
Fact = tuple[str, str]

OPEN_FORM = "open form"
ASIDES = ("why", "download")  # commands whose reply never takes the place of the card that was pressed
BUTTON_CHARACTERS = 1_500  # the most for a button's arguments; a Slack button holds 2,000 in all


@dataclass(frozen=True, slots=True)
class Button:
    """Names a command and its arguments. It carries no authority: the gate checks whoever clicks."""

    label: str
    command: str
    args: dict[str, Any] = field(default_factory=dict)
    style: Style = ""


@dataclass(frozen=True, slots=True)
class Field:
    """A form's input. A `file` reaches the command as the caller's attachment, and not as an argument."""

    name: str
    label: str
    kind: FieldKind = "line"
    optional: bool = False
    value: str = ""
    choices: tuple[str, ...] = ()
    hint: str = ""  # shown in small print with the field


@dataclass(frozen=True, slots=True)
class Form:
    """Submitting it runs `command` with `args` and what was filled in."""

    title: str
    command: str
    args: dict[str, Any]
    fields: tuple[Field, ...]
    submit: str = "Send"
    source: Button | None = None  # brings it up, if its fields are not simply its command's arguments
    text: str = ""  # shown above the fields

    def opener(self) -> Button:
        """For a platform that can open a form only on a click, where there was none."""
        if self.source:
            return self.source
        args = self.args | {field.name: field.value for field in self.fields if field.value}
        return Button(f"{self.title}…", OPEN_FORM, {"command": self.command, "args": args})


@dataclass(frozen=True, slots=True)
class Message:
    """Shown in this order. A fact with no value is a heading for the ones after it."""

    title: str = ""
    markdown: str = ""
    text: str = ""
    facts: tuple[Fact, ...] = ()
    code: str = ""
    note: str = ""
    buttons: tuple[Button, ...] = ()
    form: Form | None = None
    links: tuple[str, ...] = ()  # the web addresses in it that may be clicked; any other is inert
    outdates: str = ""  # the title of earlier cards whose buttons no longer work
    courtesy: bool = False  # it soon goes stale, so it is not kept for a reader who cannot be reached

    def stored(self) -> str:
        return adapter(Message).dump_json(self, exclude_defaults=True).decode()

    @staticmethod
    def restored(stored: str) -> "Message":
        message: Message = adapter(Message).validate_json(stored)
        return message


class File(NamedTuple):
    name: str
    data: bytes


class FollowUp(NamedTuple):
    """A stored job that goes with a command. A server finds it by itself, and the command line must be told."""

    job: str  # its name in bot/jobs/kinds.py
    id: str


@dataclass(frozen=True, slots=True)
class Reply:
    """What a command gives back to its caller alone: messages for a person, and `data` for a script."""

    message: Message
    data: Mapping[str, Any] = field(default_factory=dict)
    more: tuple[Message, ...] = ()
    refusal: Refused | None = None
    file: File | None = None  # goes to the caller's direct messages, or into the working directory
    about: tuple[Topic, ...] = ()  # what it speaks of, which the gate fills in
    follow_ups: tuple[FollowUp, ...] = ()  # the work that the command has left
    more_files: tuple[File, ...] = ()  # which go with `file`

    @property
    def files(self) -> tuple[File, ...]:
        return (self.file, *self.more_files) if self.file else ()

    @property
    def messages(self) -> tuple[Message, ...]:
        return (self.message, *self.more)

    def handed_over(self, where: str) -> "Reply":
        """Without its file, and saying where that went."""
        text = " ".join(filter(None, (self.message.text, where)))
        return replace(self, message=replace(self.message, text=text), file=None, more_files=())


def said(text: str, **data: Any) -> Reply:
    return Reply(Message(text=text), data)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: list[str], most: int = 8) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def dollars(usd: float | None) -> str:
    if usd is None:
        return "cost unknown"
    return "under $0.001" if 0 < usd < 0.001 else f"${usd:,.3f}" if 0 < usd < 1 else f"${usd:,.2f}"


def section(heading: str, facts: list[Fact]) -> list[Fact]:
    return [(heading, ""), *facts] if facts else []
