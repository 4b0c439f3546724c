"""The built-in tools as Claude is told of them."""

from typing import Any, NamedTuple

Json = dict[str, Any]


class Tool(NamedTuple):
    """`name` is what policy calls it. The API allows no dot in a name."""

    name: str
    description: str
    properties: Json
    optional: tuple[str, ...] = ()
    server: Json | None = None  # the definition of a tool that Anthropic runs

    @property
    def wire_name(self) -> str:
        return self.name.replace(".", "_")

    def definition(self) -> Json:
        if self.server:
            return self.server
        required = [name for name in self.properties if name not in self.optional]
        schema = {"type": "object", "properties": self.properties, "required": required}
        return {"name": self.wire_name, "description": self.description, "input_schema": schema}


ATTACHED = "attached/"
_PATH = {
    "type": "string",
    "description": f"From the project's folder, such as Lab/results.xlsx, or {ATTACHED}NAME for a file in the chat",
}

TOOLS = (
    Tool(
        "calculate",
        "Works out one arithmetic expression exactly. Use it for every calculation. Takes plain numbers, "
        "+ - * / % ^, comparisons, pi, e, and round(x, places), sqrt, abs, min, max, sum, mean, floor, ceil, "
        "exp, ln, log10, sin, cos, tan, asin, acos, atan, radians and degrees. Angles are in radians.",
        {"expression": {"type": "string", "description": "For example: round(112.3 / 115.8 * 100, 1)"}},
    ),
    Tool(
        "documents.read",
        "Reads one page of a reference document that is named in the rules, or finds text in it.",
        {
            "id": {"type": "string", "description": "Such as D-01"},
            "page": {"type": "integer"},
            "find": {"type": "string"},
        },
        ("page", "find"),
    ),
    Tool(
        "rules.propose",
        "Proposes a rule for this project in the asker's name. Use it only when they ask you to remember "
        "something or to make it a rule: you have no other memory. It has no effect until a lead approves "
        "it, so never say that it has been saved.",
        {
            "text": {"type": "string", "description": "The rule, as one instruction that stands alone"},
            "sets": {
                "type": "string",
                "description": "KEY=VALUE if it fixes one value; reuse a key in the rules",
            },
            "reason": {"type": "string"},
        },
        ("sets", "reason"),
    ),
    Tool(
        "files.list",
        "Lists the project's folder, or a folder in it.",
        {"path": _PATH, "page": {"type": "integer"}},
        ("path", "page"),
    ),
    Tool(
        "files.search",
        "Finds a literal phrase in the names and text of the project's files, or in one folder or file. Each "
        "hit gives the page to read.",
        {"query": {"type": "string"}, "path": _PATH},
        ("path",),
    ),
    Tool(
        "files.read",
        "Reads a file from `page` on: a document, a workbook, slides, mail, a ZIP, text or a photo. Scans, photos "
        "and PDF pages with tables or pictures come to be looked at. Set `look` to see any PDF page, or a "
        "document's pictures. Square brackets mark formatting and what is not read, and ^ raised text. Bold is not "
        "given. Struck-out text is cancelled, and is not a tracked change. People do not see what is hidden: it "
        "is no part of a document's terms, though hidden rows may be data. Say if it would change a result. "
        "[template text: …] is a template's own wording, usually a fixed label: people see it, but nobody typed "
        "it in. A number's exact value comes before its (shown as …).",
        {"path": _PATH, "page": {"type": "integer"}, "look": {"type": "boolean"}},
        ("page", "look"),
    ),
)

# These are ways of answering and reach nothing, so policy does not govern them. Tools come first in the cached
# prefix, so they are the same for every task type, and a type's fields are described in its own layer.
TASK_TOOLS = (
    Tool(
        "tasks.start",
        "Use it when you are asked to write a report or another standard document, and the rules above have "
        "no task type, or the wrong one. With no `type` it lists the types. With one, the request starts "
        "again with that type's template, fields and rules.",
        {"type": {"type": "string"}},
        ("type",),
    ),
    Tool(
        "tasks.deliver",
        "Hands in the deliverable that the task type describes, and ends your turn. Give every field again "
        "for a revision. Code works out the computed fields and the verdict, writes the file and reads the "
        "values back, so state no result yourself. Copy each input from the thread or a file. If one is not "
        "there, leave it out and the person will be asked: never estimate it. Leave the reviewer's fields out. "
        "A failed test is a valid report: never change a value to make it pass.",
        {
            "fields": {
                "type": "object",
                "description": "By key. A table is a list of objects by column key. Dates are 2027-03-31. "
                "Numbers are strings in the field's unit, with the digits as recorded; a decimal comma becomes a "
                "point. Text is plain. Leave out a table's total and average rows.",
            },
            "document": {
                "type": "string",
                "enum": ["new", "correction", "unsure"],
                "description": "A correction replaces a document in this thread. The first, a retest, or work "
                "of another day or place is new. If unsure, the person is asked.",
            },
            "confirmed": {
                "type": "boolean",
                "description": "True only if your last turn asked about a row or a value, and the person has "
                "since said that it is right as it stands.",
            },
            "note": {"type": "string", "description": "A sentence or two for the chat, citing the rules"},
        },
        ("confirmed", "note"),
    ),
)
