"""The type of a JSON object, as the APIs take and give it."""

import json
from typing import Any

Json = dict[str, Any]

# Writes JSON with no spaces or escapes to spare, since the chat platforms limit a message's size.
compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
