"""Service accounts, connectors, and confirming what Claude does with them."""

from bot.commands.base import Command

COMMANDS: tuple[type[Command], ...] = ()
