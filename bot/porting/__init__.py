"""The commands that import and mount rules outside the gate, because they need no org or call Claude."""

from bot.cli.programs import Program
from bot.porting.importing import Import

PROGRAMS: tuple[type[Program], ...] = (Import,)
