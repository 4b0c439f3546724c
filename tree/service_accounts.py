"""Service accounts on nodes, and the connectors that they sign in to. No secret is ever among these values."""

import re
from dataclasses import dataclass
from hashlib import sha256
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
    options: tuple[tuple[str, str], ...] = ()  # a region, cloud project, workspace or kind of storage
    pin: str = ""  # for a connector: the argument that code fills from the project
    pin_value: str = ""
    line_wide: bool = False

    @property
    def id(self) -> str:
        return f"{self.service} {self.home}"


def cloud_address(provider: str, region: str, url: str = "") -> str:
    """Where Claude is served on a cloud. Azure's portal shows an address with more, or less, than is needed."""
    if provider == "foundry" and (host := re.match(r"https://[^/]+\.azure\.com(?=/|$)", url)):
        return f"{host[0]}/anthropic"
    if url:
        return url
    if provider == "bedrock":
        return f"https://bedrock-runtime.{region}.amazonaws.com"
    if provider != "vertex":
        return ""
    if region in ("us", "eu"):
        return f"https://aiplatform.{region}.rep.googleapis.com/v1"
    return f"https://{'' if region == 'global' else f'{region}-'}aiplatform.googleapis.com/v1"


@dataclass(frozen=True, slots=True)
class ConnectorTool:
    """A tool as its server described it when somebody trusted it. A changed description needs new trust."""

    name: str
    description: str
    schema: str
    trusted_by: str = ""
    nature: Nature = ""
    internal: bool = False  # what it is sent stays inside the firm

    @property
    def digest(self) -> str:
        return sha256(repr((self.name, self.description, self.schema)).encode()).hexdigest()[:16]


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

    def tool(self, name: str) -> ConnectorTool | None:
        """A trusted tool that the server has not changed since."""
        if any(changed.name == name for changed in self.offered):
            return None
        return next((tool for tool in self.tools if tool.name == name), None)
