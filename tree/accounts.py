"""Service accounts on nodes, and the connectors that they sign in to. No secret is ever among these values."""

from dataclasses import dataclass
from typing import Literal

CLAUDE = "anthropic"
STORAGE = "storage"

Nature = Literal["", "read-only", "reversible", "irreversible"]


@dataclass(frozen=True, slots=True)
class Identity:
    """A node's account with one service. `secret` names a row in the vault."""

    service: str
    home: str
    label: str
    secret: str
    origin: str = ""  # the only address that the secret is ever sent to
    provider: str = ""  # for Claude: bedrock, vertex or foundry; empty for the Claude API itself
    pin: str = ""  # for a connector: the argument that code fills from the project
    pin_value: str = ""
    line_wide: bool = False

    @property
    def id(self) -> str:
        return f"{self.service} {self.home}"


@dataclass(frozen=True, slots=True)
class ConnectorTool:
    """As the server described it when somebody trusted it. A later description is not this tool."""

    name: str
    description: str
    schema: str
    trusted_by: str = ""
    nature: Nature = ""
    internal: bool = False  # what it is sent stays inside the firm


@dataclass(frozen=True, slots=True)
class Connector:
    """An MCP server. `offered` holds the tools that are new or changed, and not yet trusted."""

    id: str
    url: str
    issuer: str = ""  # with it, OAuth client credentials; without, a bearer token
    scopes: tuple[str, ...] = ()
    tools: tuple[ConnectorTool, ...] = ()
    offered: tuple[ConnectorTool, ...] = ()

    @property
    def home(self) -> str:
        return ""
