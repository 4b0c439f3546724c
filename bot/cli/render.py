"""Messages as text for a terminal."""

import re
import shlex

from bot.commands.catalogue import CATALOGUE
from bot.messages import Button, Message

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
LABEL_WIDTH = 18


def text_of(message: Message) -> str:
    width = max(
        (len(label) for label, value in message.facts if value and len(label) <= LABEL_WIDTH), default=0
    )
    lines = [part for part in (message.title, message.markdown, message.text) if part]
    for label, value in message.facts:
        if not value:
            lines.append(f"\n{label}")
        else:
            gap = "\n" + " " * (width + 4)
            lines.append(
                f"  {label:<{width}}{gap if len(label) > width else '  '}{value.replace(chr(10), gap)}"
            )
    lines += [f"\n{part}" if lines else part for part in (message.code, message.note) if part]
    lines += [f"{button.label}: {typed}" for button in message.buttons if (typed := _typed(button))]
    return printable("\n".join(lines))


def printable(text: str) -> str:
    """Text from people or the model must not be able to drive the terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def _typed(button: Button) -> str:
    command = CATALOGUE[button.command]
    if command.where != "anywhere" or not button.args:
        return ""
    words = [command.words]
    for name, argument in command.arguments().items():
        if (value := button.args.get(name)) and not argument.hidden:
            words += [f"--{name.replace('_', '-')}"] if argument.option else []
            words += [] if argument.kind == "flag" else [shlex.quote(str(value))]
    return "loadpath " + " ".join(words)
