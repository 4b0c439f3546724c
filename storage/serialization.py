"""Turns the tree's values into JSON and back."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def dump(kind: Any, value: object) -> str:
    """The value as JSON, defaults included, so that a later change of default cannot change what was stored."""
    return adapter(kind).dump_json(value).decode()
