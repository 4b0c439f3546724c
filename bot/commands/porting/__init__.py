"""Bringing rules in from files, and taking the tree out to Claude Code."""

from bot.commands.base import Command

COMMANDS: tuple[type[Command], ...] = ()
