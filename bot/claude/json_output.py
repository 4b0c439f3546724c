"""Asking for JSON in words, where a model takes no output format, as on many clouds."""

import json
import re

from bot.json_object import Json


def with_schema_in_words(body: Json) -> Json:
    """Replaces the output format by an instruction. Whoever asked for one validates the reply in any case."""
    schema = json.dumps(body["output_config"]["format"]["schema"])
    wanted = f"Reply with one JSON object that fits this schema, and nothing else:\n{schema}"
    rest = {name: value for name, value in body.items() if name != "output_config"}
    return rest | {"system": f"{body['system']}\n\n{wanted}"}


def json_in(reply: str) -> str:
    """Cuts the JSON object out of a reply, which may have it in a code block."""
    found = re.search(r"\{.*\}", reply, re.DOTALL)
    return found[0] if found else reply
