"""Bringing rules in from files, and taking the tree out to Claude Code."""

from bot.commands.base import Command
from bot.commands.porting.mounting import Mount, ShowDrift

COMMANDS: tuple[type[Command], ...] = (Mount, ShowDrift)
