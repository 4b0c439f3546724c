"""The two callers that are not people, the operator and the system, and the rights of each.

Both pass every check on a node, restricted or not, since they hold the database. Their limit is the commands
that they may run, and neither may accept an answer or approve a proposal. A caller who is neither of them,
nor a person, has no rights at all.
"""

from collections.abc import Callable
from dataclasses import dataclass

from bot.commands.base import Command

# The commands for people that background jobs run too, and the one that reports their slow work's refusal.
UNATTENDED = frozenset({"scan", "refile", "work refused"})


@dataclass(frozen=True, slots=True)
class BuiltInIdentity:
    name: str  # the actor in the log; no person may have it as a handle
    may_run: Callable[[Command], bool]


def _operator_may_run(command: Command) -> bool:
    """Whoever runs the command line without `--as` may read, and make the changes that are marked for them."""
    return command.operator or not command.writes


def _system_may_run(command: Command) -> bool:
    """The running bot may record what a platform or a job reported, and do its unattended work."""
    return command.where == "system" or command.words in UNATTENDED


OPERATOR = BuiltInIdentity("operator", _operator_may_run)
SYSTEM = BuiltInIdentity("system", _system_may_run)

# A person's handle or account, or a built-in identity. The empty string is nobody.
CallerIdentity = str | BuiltInIdentity
