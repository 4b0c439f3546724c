"""Loading a firm file."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import PrivateAttr

from bot.commands.base import Command, Needs
from bot.commands.context import Context
from bot.messages import Reply, counted, said
from storage import orgs
from tree.errors import Refused
from tree.org import Org

if TYPE_CHECKING:
    from storage.firm.reading import FirmFile


def read_firm(path: Path) -> "FirmFile":
    from storage.firm.reading import load  # building its schema would slow every other command's start

    return load(path, time.time())


def census(org: Org) -> dict[str, int]:
    kinds = [node.kind for node in org.nodes]
    counts = {
        "line": kinds.count("line"),
        "project": kinds.count("project"),
        "overlay": kinds.count("overlay"),
    }
    return counts | {"task type": kinds.count("task"), "rule": len({rule.name for rule in org.rules})}


def summary(org: Org) -> str:
    return ", ".join(counted(number, noun) for noun, number in census(org).items())


class Apply(Command):
    """Loads a firm file as a new org."""

    words = "apply"
    where = "cli"
    writes = operator = orgless = True

    file: Path
    _firm: "FirmFile" = PrivateAttr()

    def prepare(self) -> None:
        self._firm = read_firm(self.file)

    def org_key(self) -> str:
        return self._firm.org.key

    def needs(self, ctx: Context) -> Needs:
        return ()

    def apply(self, ctx: Context) -> Reply:
        org = self._firm.org
        if ctx.org.key:
            raise Refused(f"The org {org.key} is already loaded.")
        ctx.stored, ctx.org, ctx.subject = orgs.create(ctx.tx, org.key), org, org.key
        for workspace in self._firm.workspaces:
            orgs.claim(ctx.tx, org.key, workspace)
        ctx.details["workspaces"] = self._firm.workspaces
        return said(f"Loaded {org.root.title}: {summary(org)}.", org=org.key, counts=census(org))
