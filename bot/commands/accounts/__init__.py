"""Service accounts, connectors, and confirming what Claude does with them."""

from bot.commands.accounts import confirmations, connectors, credentials
from bot.commands.base import Command

COMMANDS: tuple[type[Command], ...] = (
    credentials.Connections,
    credentials.CredentialSet,
    credentials.CredentialRemove,
    credentials.CredentialShare,
    credentials.CredentialRotate,
    connectors.ShowConnectors,
    connectors.ConnectorAdd,
    connectors.ConnectorRemove,
    connectors.ConnectorRefresh,
    connectors.ConnectorTrust,
    connectors.ConnectorClass,
    connectors.ToolsListed,
    confirmations.Allow,
    confirmations.Disallow,
)
