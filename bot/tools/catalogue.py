"""The one list of Claude's tools, and what the rest of the bot looks up in it."""

from collections.abc import Mapping
from functools import cache

from bot.tools.base import Tool
from bot.tools.calculate import Calculate
from bot.tools.channel import ReadChannel
from bot.tools.documents import ReadDocument
from bot.tools.files import ListFiles, ReadFile, SearchFiles
from bot.tools.hand_over import HandOver
from bot.tools.outside import SERVER_TOOLS, CallConnector, CloseWeb, OpenCode, Opener, OpenWeb
from bot.tools.projects import ReadProject, SearchProjects
from bot.tools.propose_rule import ProposeRule
from bot.tools.query import QueryProjects, QueryTables
from bot.tools.task_types import Deliver, StartTask
from tree.people import Action
from tree.policy import Traits
from tree.tool_names import ToolNames

# Claude is sent them in this order, at the head of the cached prefix.
TOOLS: tuple[type[Tool], ...] = (
    HandOver,
    Calculate,
    ReadDocument,
    ProposeRule,
    ListFiles,
    SearchFiles,
    ReadFile,
    QueryTables,
    SearchProjects,
    ReadProject,
    QueryProjects,
    ReadChannel,
    StartTask,
    Deliver,
    OpenWeb,
    OpenCode,
    CloseWeb,
    CallConnector,
)


def named(name: str) -> type[Tool] | None:
    """Finds a tool by its name in policy and in the log. A connector's tool and a server tool have no class."""
    return _by_name(TOOLS).get(name)


@cache
def _by_name(tools: tuple[type[Tool], ...]) -> Mapping[str, type[Tool]]:
    return {tool.name: tool for tool in tools}


def called(wire_name: str) -> type[Tool] | None:
    """Finds a tool by the name that Claude calls it."""
    return next((tool for tool in TOOLS if tool.wire_name() == wire_name), None)


def governed() -> dict[str, Traits]:
    """Every name that a policy governs, but for the connectors' tools, in the order that people are shown."""
    return dict(_governed(TOOLS))


@cache
def _governed(tools: tuple[type[Tool], ...]) -> Mapping[str, Traits]:
    by_family = sorted(tools, key=lambda tool: tool.name.partition(".")[0])
    own = {tool.name: tool.traits() for tool in by_family if tool.governed}
    return own | {name: tool.traits for name, tool in SERVER_TOOLS.items()}


def names() -> ToolNames:
    """The tools' names, for the checks of a policy's patterns, which are in `tree` and `storage`."""
    return ToolNames(tuple(governed()), tuple(tool.name for tool in TOOLS if not tool.governed))


def for_people(name: str) -> str | None:
    """What to call an opener in a message. People know every other tool by its name."""
    tool = named(name)
    return tool.opened if tool and issubclass(tool, Opener) else None


def right_for(name: str) -> Action:
    """The right that an asker needs for a tool. A name such as `files.*` goes by the first of its family."""
    tool = named(name) or _first_of_families(TOOLS).get(name.partition(".")[0])
    return tool.needs if tool else "ask"


@cache
def _first_of_families(tools: tuple[type[Tool], ...]) -> Mapping[str, type[Tool]]:
    return {tool.name.partition(".")[0]: tool for tool in reversed(tools) if "." in tool.name}
