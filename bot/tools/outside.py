"""The tools that reach outside Loadpath: connectors, the web and Anthropic's sandbox.

Anthropic runs its server tools without asking Loadpath. So Claude first calls an opener, which is decided
like any other call, and the request then starts again with the server tools switched on.
"""

from typing import Annotated, ClassVar, NamedTuple

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from bot.json_object import Json
from bot.tools.base import Expected, Tool
from tree.org import Org
from tree.policy import Traits
from tree.service_accounts import Identity

MAX_WEB_USES = 8


class ServerTool(NamedTuple):
    """A tool that Anthropic runs."""

    name: str
    does: str  # for the person who confirms it
    wire_name: str
    is_web: bool  # it sends outside the firm, and the policy's domains bound it
    version: str
    on_clouds: dict[str, str]  # its version on each cloud that has it

    @property
    def traits(self) -> Traits:
        return Traits(sends=self.is_web)

    def version_for(self, account: Identity | None) -> str | None:
        """The version that this Claude account takes, or None if its cloud has no such tool."""
        return self.on_clouds.get(account.provider) if account and account.provider else self.version

    def definition(self, account: Identity | None, domains: list[str] | None) -> Json:
        version = self.version_for(account)
        tool: Json = {"type": version, "name": self.wire_name}
        if self.is_web:
            tool["max_uses"] = MAX_WEB_USES
            if version == self.version:  # the newer web tools would otherwise switch the sandbox on
                tool["allowed_callers"] = ["direct"]
            if domains is not None:
                tool["allowed_domains"] = domains
        return tool


# Vertex, and Foundry where Azure hosts the model, have only the first version of a web tool.
WEB_SEARCH = ServerTool(
    name="web.search",
    does="search the web",
    wire_name="web_search",
    is_web=True,
    version="web_search_20260318",
    on_clouds={"vertex": "web_search_20250305", "foundry": "web_search_20250305"},
)
WEB_FETCH = ServerTool(
    name="web.fetch",
    does="fetch pages",
    wire_name="web_fetch",
    is_web=True,
    version="web_fetch_20260318",
    on_clouds={"foundry": "web_fetch_20250910"},
)
CODE_EXECUTE = ServerTool(
    name="code.execute",
    does="run code",
    wire_name="code_execution",
    is_web=False,
    version="code_execution_20260521",
    on_clouds={"foundry": "code_execution_20260521"},
)
SERVER_TOOLS = {tool.name: tool for tool in (WEB_SEARCH, WEB_FETCH, CODE_EXECUTE)}


class OutsideTool(Tool, abstract=True):
    """A tool that the executor carries out itself. Policy governs what it leads to, and not its own name."""

    governed = False

    @classmethod
    def is_offered_in(cls, org: Org) -> bool:
        return False  # it comes and goes, so the prompt adds it loop by loop


class Opener(OutsideTool, abstract=True):
    opens: ClassVar[tuple[str, ...]]  # the server tools that it switches on
    opened: ClassVar[str]  # what people call them


class OpenWeb(Opener):
    """Starts your turn again with web search and fetch. If you get only one, call this again when you need the
    other. If you need both the web and the project's files or connectors, use the web first: after them, a
    person has to confirm it.
    """

    name = "web.open"
    needs = "ask"
    changes = False
    reads_project_data = False
    sends_outside = True
    rehearsal = "never"
    opens = (WEB_SEARCH.name, WEB_FETCH.name)
    opened = "the web"

    purpose: Annotated[str, Expected, Field(description="What you will look up")] = ""


class OpenCode(Opener):
    """Starts your turn again with a sandbox that runs code and has no network, for what `calculate` cannot do."""

    name = "code.open"
    needs = "ask"
    changes = False
    reads_project_data = False
    sends_outside = False
    rehearsal = "never"
    opens = (CODE_EXECUTE.name,)
    opened = "a code sandbox"

    purpose: Annotated[str, Expected] = ""


class CloseWeb(OutsideTool):
    """Starts your turn again with the project's files and connectors in place of the web."""

    name = "web.close"
    needs = "ask"
    changes = False
    reads_project_data = False
    sends_outside = False
    rehearsal = "never"

    notes: Annotated[
        str, Expected, Field(description="All that you need to keep from the web, with its sources")
    ] = ""


class CallConnector(OutsideTool):
    """Calls one of the connector tools that are listed after the rules. With no `arguments` it returns that
    tool's description and schema. A person may have to confirm the call.
    """

    name = "connectors.call"
    needs = "ask"
    reads_project_data = True
    rehearsal = "recorded"
    # These two hold for a description. A real call has the traits that a lead gave the connector's tool.
    changes = False
    sends_outside = False

    tool: Annotated[str, Field(description="Such as crm.lookup")]
    arguments: Json | SkipJsonSchema[None] = None
