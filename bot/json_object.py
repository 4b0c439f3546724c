"""The type of a JSON object, as the APIs take and give it."""

from typing import Any

Json = dict[str, Any]
