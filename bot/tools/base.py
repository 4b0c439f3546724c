"""What every tool is: fields for arguments, a docstring for Claude, traits for the guards, and `run`."""

from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Protocol, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from bot.json_object import Json
from bot.tags import file_text
from bot.tools.search_results import search_results, uncited
from storage.passages import Passage
from storage.query_runs import QueryRun
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.people import Action
from tree.policy import Traits
from tree.rules import Rule

if TYPE_CHECKING:
    from bot.tools.file_access import FileAccess
    from bot.tools.other_projects import OtherProjects
    from bot.tools.task_types import TaskState

# run: it needs only the rules, so it runs again. recorded: it gives what it gave the first time.
# never: it is not offered.
Rehearsal = Literal["run", "recorded", "never"]
ITS_PICTURES = "The attachment that follows is from this file."
REQUIRED = ("name", "needs", "changes", "reads_project_data", "sends_outside", "rehearsal")


def _from_one(number: int) -> int:
    if number < 1:
        raise ValueError("it must be a whole number from 1")
    return number


Page = Annotated[int, AfterValidator(_from_one)]


class Expected:
    """Marks an argument that Claude is told to give, though a call without it still runs."""


class Offer(NamedTuple):
    """A tool as one request to Claude lists it."""

    name: str  # in policy
    definition: Json


class Result(NamedTuple):
    """What a tool gives Claude. Files' words go in `passages`, and `text` then has only remarks on them."""

    text: str
    media: Json | None = None  # a picture or a PDF, as a content block
    ends_turn: bool = False
    passages: tuple[Passage, ...] = ()  # what the answer can cite
    query: QueryRun | None = None
    file: str = ""  # in base64: the one that was made of the query's rows

    @property
    def plain(self) -> str:
        """All of it as text, for the log."""
        pages = [uncited(block)["text"] for block in search_results(self.passages)]
        return "\n".join(filter(None, [*pages, self.text]))

    @property
    def blocks(self) -> list[Json]:
        media = [self.media] if self.media else []
        if not any(one.text for one in self.passages):
            return [{"type": "text", "text": self.plain}, *media]
        if media:  # it is sent apart from its pages, so it needs a name
            media.insert(0, {"type": "text", "text": file_text(self.passages[0].name, ITS_PICTURES)})
        return [*search_results(self.passages, self.text), *media]

    @property
    def content(self) -> str | list[Json]:
        return self.blocks if self.media or self.passages else self.text


class ToolContext(Protocol):
    """What a running tool can reach. A rehearsal's has no files."""

    @property
    def tasks(self) -> "TaskState": ...

    @property
    def files(self) -> "FileAccess": ...

    @property
    def projects(self) -> "OtherProjects": ...

    def rules(self) -> list[Rule]:
        """The rules and reference documents that apply to the request."""

    def channel(self, thread: str) -> str:
        """The latest messages of the request's channel, or of one of its threads."""


class Asker(Protocol):
    """The person whom a `CommandTool` acts for, within the transaction that logs the call."""

    @property
    def node(self) -> Node:
        """What their request is about."""

    def voices(self) -> list[str]:
        """Everyone whose words Claude was given in the thread."""

    def run(self, words: str, arguments: Json) -> Json:
        """Runs a command through the gate in their name. Returns its data, or raises `Refused`."""


class Tool(BaseModel):
    """Claude is sent a subclass's docstring, and the schema of its fields."""

    model_config = ConfigDict(frozen=True, strict=True, defer_build=True)

    # Each tool states these itself, because a default or an inherited value would weaken a guard unseen.
    name: ClassVar[str]  # in policy and in the log
    needs: ClassVar[Action]  # the right that the asker must have, as well as that to ask
    changes: ClassVar[bool]  # refused in plan mode, and owned up to if the request then fails
    reads_project_data: ClassVar[bool]  # shut while the web is open, and marks the thread once it has run
    sends_outside: ClassVar[bool]  # a person confirms it, once the thread holds project data
    rehearsal: ClassVar[Rehearsal]

    # The defaults of these are the strict ones.
    governed: ClassVar[bool] = True  # a policy must allow it by name
    is_source: ClassVar[bool] = False  # a value in a deliverable counts as found if its results hold it
    # It calls neither a connector nor, but for an attachment, the chat platform. So it may run early, or again.
    only_reads: ClassVar[bool] = False

    def __init_subclass__(cls, abstract: bool = False, **rest: Any) -> None:
        super().__init_subclass__(**rest)
        if abstract:
            return
        if missing := [trait for trait in (*REQUIRED, "__doc__") if vars(cls).get(trait) is None]:
            raise TypeError(f"The tool {cls.__name__} must state: {', '.join(missing)}.")
        if cls.rehearsal not in get_args(Rehearsal):
            raise TypeError(f"{cls.__name__}.rehearsal must be one of {', '.join(get_args(Rehearsal))}.")
        if not cls.governed and cls.needs != "ask":
            raise TypeError(f"{cls.__name__} needs a right, which is checked only for a governed tool.")
        cls.only_reads = vars(cls).get("only_reads", False)  # never inherited
        if cls.only_reads and (cls.changes or cls.sends_outside):
            raise TypeError(f"{cls.__name__} changes or sends something, so it does not only read.")
        if cls.rehearsal == "run" and (cls.sends_outside or cls.run is Tool.run):
            raise TypeError(f"{cls.__name__} reaches beyond its request, so a rehearsal may not run it.")

    def run(self, ctx: ToolContext) -> Result:
        """Does the work, or raises `Refused`. It is called in a thread, once the call has been allowed."""
        raise NotImplementedError

    @classmethod
    def is_offered_in(cls, org: Org) -> bool:
        """Whether this firm's requests start with the tool, where its policy allows it."""
        return True

    @classmethod
    def is_repeatable(cls, arguments: Json) -> bool:
        """Whether this call may be made early or again. The arguments may be invalid."""
        return cls.only_reads

    @classmethod
    def check(cls, task: Node | None, arguments: Json) -> None:
        """Raises `Refused` for a call that is denied whatever the policy says."""

    @classmethod
    def on_failure(cls, ctx: ToolContext, arguments: Json, why: str) -> None:
        """Notes a call that gave no result, if the answer must say so. The arguments may be invalid."""

    @classmethod
    def wire_name(cls) -> str:
        """The name that Claude calls it by. The API allows no dot in one."""
        return cls.name.replace(".", "_")

    @classmethod
    def traits(cls) -> Traits:
        return Traits(changes=cls.changes, sends=cls.sends_outside)

    @classmethod
    def offer(cls) -> Offer:
        return _offer(cls)

    @classmethod
    def build(cls, arguments: Json) -> Self:
        """Checks what Claude passed. An optional argument that is null counts as left out."""
        try:
            return cls.model_validate({name: value for name, value in arguments.items() if value is not None})
        except ValidationError as invalid:
            faults = (
                f"{'.'.join(map(str, error['loc']))}: {error['msg'].removeprefix('Value error, ')}."
                for error in invalid.errors()[:5]
            )
            raise Refused(" ".join(faults)) from None


class CommandTool(Tool, abstract=True):
    """A tool that runs a command for the asker. It is decided again, run and logged in one transaction."""

    def apply(self, asker: Asker) -> Result:
        raise NotImplementedError


class _ShortSchema(GenerateJsonSchema):
    """Leaves out what tells Claude nothing, since every request pays for it."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Json:
        return self.generate_inner(schema["schema"])

    def dict_schema(self, schema: Any) -> Json:
        return {key: value for key, value in super().dict_schema(schema).items() if value is not True}


@cache
def _offer(tool: type[Tool]) -> Offer:
    """Builds the definition once, so that the cached prefix is the same bytes in every request."""
    made = tool.model_json_schema(schema_generator=_ShortSchema)
    properties = {
        name: dict(sorted(one.items(), key=lambda item: (item[0] != "type", item[0] == "description")))
        for name, one in made["properties"].items()
    }
    required = [
        name for name, field in tool.model_fields.items() if field.is_required() or Expected in field.metadata
    ]
    schema = {"type": "object", "properties": properties, "required": required}
    if "$defs" in made:
        schema["$defs"] = made["$defs"]
    description = " ".join(made["description"].split())
    return Offer(tool.name, {"name": tool.wire_name(), "description": description, "input_schema": schema})
