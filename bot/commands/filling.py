"""Takes the values of a task type's fields from a person: through a form, or typed as YAML."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import pydantic

from bot.commands.base import Command, Shown
from bot.messages import Field, FieldKind
from tree import tasks
from tree.errors import BadUsage
from tree.fields import as_typed, take

PREFIX = "field:"
_KINDS: dict[tasks.FieldType, FieldKind] = {
    "section": "text",
    "table": "text",
    "date": "date",
    "choice": "choice",
}


class Filling(Command):
    """A form's fields are the task type's, so they arrive under names that no class could declare."""

    filled: Annotated[dict[str, str], Shown, pydantic.Field(exclude=True)] = {}  # noqa: RUF012 - it is copied

    @pydantic.model_validator(mode="before")
    @classmethod
    def _gather(cls, args: Any) -> Any:
        filled = {name.removeprefix(PREFIX): value for name, value in args.items() if name.startswith(PREFIX)}
        rest = {name: value for name, value in args.items() if not name.startswith(PREFIX)}
        return rest | {"filled": filled} if filled else args

    def given(self, typed: str) -> Mapping[str, Any]:
        if not typed:
            return self.filled
        from storage.firm.document import read

        document = read(typed.encode(errors="replace"), lambda _: None)
        if document.problems or not isinstance(document.data, dict):
            why = document.problems[0].text if document.problems else "They are not keys with values."
            raise BadUsage(f"The values cannot be read. {why}", "Write them as {key: value, key: value}.")
        return document.data


def form_fields(fields: Iterable[tasks.Field], start: Mapping[str, Any]) -> tuple[Field, ...]:
    return tuple(
        Field(
            PREFIX + one.key,
            _label(one),
            _KINDS.get(one.type, "line"),
            one.optional,
            _start(one, as_typed(one, start.get(one.key, ""))),
            one.choices,
        )
        for one in fields
    )


def _start(one: tasks.Field, text: str) -> str:
    """A platform refuses a whole form whose menu or calendar starts at something that it does not hold."""
    return "" if one.type in ("date", "choice") and take([one], {one.key: text}).faults else text


def _label(one: tasks.Field) -> str:
    columns = " | ".join(column.heading for column in one.columns if column.supplied)
    return f"{one.label}, one to a line: {columns}" if columns else one.heading
