"""Commands that run the program itself. They need no org, so they do not pass through the gate."""

import json
from pathlib import Path
from typing import Annotated, Self

from bot.commands.base import Command, help_text
from bot.commands.firm_file import census, doubted, read_firm, summary
from bot.commands.rules.number_mismatch import mismatches
from bot.messages import Message, Reply, said
from bot.settings import Settings


class Program(Command):
    where = "cli"

    # `--as` and `--org`, for a program that goes on to run commands through the gate
    _who: str = ""
    _org: str = ""

    def invoked(self, who: str, org: str) -> Self:
        self._who, self._org = who, org
        return self

    def run(self, settings: Settings) -> Reply:
        raise NotImplementedError


class CheckFirmFile(Program):
    """Checks a firm file, conflicts included. It needs no database."""

    words = "check"

    file: Annotated[Path, help_text("The firm file, in YAML.")]

    def run(self, settings: Settings) -> Reply:
        org = read_firm(self.file).org
        reply = said(f"{self.file} is valid: {summary(org)}.", org=org.key, counts=census(org))
        return doubted(reply, org, mismatches(org, org.rules))


class Schema(Program):
    """Prints the firm file's JSON Schema, for an editor to check against."""

    words = "schema"

    def run(self, settings: Settings) -> Reply:
        from storage.firm_file.schema import json_schema

        return Reply(Message(code=json.dumps(json_schema(), indent=1)), json_schema())
