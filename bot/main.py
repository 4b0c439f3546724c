"""The `loadpath` program. The SDKs take seconds to import, so only the commands that use them do."""

import io
import json
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import StringConstraints

from bot.cli import session
from bot.cli.programs import CheckFirmFile, Program, Schema
from bot.cli.render import printable, text_of
from bot.commands import parser
from bot.commands.base import Catalogue, Flag, Option, Word, help_text
from bot.commands.catalogue import CATALOGUE
from bot.commands.help import Help, help_on, typed
from bot.logs import log_to_stderr
from bot.messages import Reply, said
from bot.programs import backup
from bot.programs.import_rules import Import
from bot.programs.plugin import Plugin
from bot.settings import Settings
from storage import whole_files
from storage.database import Unavailable
from tree.errors import BadUsage, Refused

INTRODUCTION = (
    "Usage: loadpath [--as HANDLE] [--org KEY] COMMAND [--json]\n"
    "`--as` acts with that person's rights. Without it you can read, load and run, but not approve or accept."
)


class Serve(Program):
    """Runs the bot until it is stopped."""

    words = "serve"

    def run(self, settings: Settings) -> Reply:
        missing = settings.missing()
        if missing == ["ANTHROPIC_API_KEY"]:
            with closing(session.open_database(settings)) as database:
                missing = [] if session.holds_a_key(database) else missing
        if missing:
            raise Refused(
                f"Not set: {', '.join(missing)}.", "Set them in the environment, or run `loadpath init`."
            )
        import uvloop

        from bot.server import serve

        log_to_stderr()
        with closing(session.open_database(settings)) as database:
            uvloop.run(serve(settings, database))
        return said("Stopped.")


class Init(Program):
    """Prints the link that creates the Slack app, and stores its tokens and the Claude key."""

    words = "init"

    url: Annotated[
        str,
        StringConstraints(pattern=r"^https://\S+$"),
        Option,
        help_text(
            "Your public https address, if Slack is to reach the bot over HTTP. If left out, Socket Mode."
        ),
    ] = ""

    def run(self, settings: Settings) -> Reply:
        from bot.programs.init import guide

        return guide(settings, self.url)


class TeamsPackage(Program):
    """Writes the app package that an admin uploads to Teams, for the app in TEAMS_CLIENT_ID."""

    words = "teams package"

    file: Annotated[Path, help_text("The file to write. If left out, loadpath-teams.zip.")] = Path(
        "loadpath-teams.zip"
    )
    site: Annotated[
        str,
        StringConstraints(pattern=r"^https://\S+$"),
        Option,
        help_text("Your https page that Teams links to for help, privacy and terms."),
    ]

    def run(self, settings: Settings) -> Reply:
        if not settings.teams_client_id:
            raise Refused("TEAMS_CLIENT_ID is not set.", "It is the Microsoft App ID of your Azure Bot.")
        from bot.teams.package import package

        whole_files.write(self.file, package(settings.teams_client_id, self.site), replace=True)
        return said(
            f"Wrote {self.file}. Upload it in the Teams admin center, under Manage apps.", file=self.file
        )


class Doctor(Program):
    """Checks the tokens, scopes, key, models, database and folders, and names the remedy for each fault.

    It sends each Claude account and model one tiny message. `--live` also tries Claude's features for real, and
    Slack's or Teams' in `--channel`. It first says what it will post and cost, and then cleans up. `--report`
    saves a file with no secrets or message text, to attach to a bug.
    """

    words = "doctor"

    live: Annotated[Flag, help_text("Also tries the real services from end to end.")] = False
    serving: Annotated[Flag, help_text("Also fails if `serve` is not running. For a monitor.")] = False
    channel: Annotated[Word, Option, help_text("The id of, or a link to, a channel for the live test.")] = ""
    wait: Annotated[
        float,
        Option,
        help_text("How many seconds the live test waits for your click. If left out, 60.", ge=0, le=600),
    ] = 60
    report: Annotated[
        Path | None, Option, help_text("A new file to save the results in, to attach to a bug.")
    ] = None

    def run(self, settings: Settings) -> Reply:
        if self.channel and not self.live:
            raise BadUsage("--channel is for the live test.", "Add --live.")
        import asyncio

        from bot.programs.doctor.checkup import Live, diagnose

        return asyncio.run(
            diagnose(
                settings, Live(self.channel, self.wait) if self.live else None, self.report, self.serving
            )
        )


class Demo(Program):
    """Runs a local chat page to try the bot in, with a throw-away database. It needs no Slack and no key.

    It loads a fictional firm, or yours with `--firm`. With ANTHROPIC_API_KEY set, Claude answers.
    """

    words = "demo"

    firm: Annotated[
        Path | None, Option, help_text("Your own firm file to load. If left out, a fictional firm.")
    ] = None

    def run(self, settings: Settings) -> Reply:
        import asyncio

        from bot.demo.serve import demo

        log_to_stderr()
        asyncio.run(demo(settings, self.firm))
        return said("Stopped. The demo's data is deleted.")


class Evaluate(Program):
    """Scores a model on the prose check's model-labelled evaluation set, with 36 real calls."""

    words = "evaluate"

    model: Annotated[
        str, Option, help_text("The model to score. If left out, the one in LOADPATH_MODEL.")
    ] = ""

    def run(self, settings: Settings) -> Reply:
        import asyncio

        from bot.programs.evaluate import evaluate

        return asyncio.run(evaluate(settings, self.model or settings.loadpath_model))


PROGRAMS: tuple[type[Program], ...] = (
    Demo,
    Init,
    TeamsPackage,
    Doctor,
    Serve,
    CheckFirmFile,
    Schema,
    Evaluate,
    *backup.PROGRAMS,
    Import,
    Plugin,
)


class Invocation(NamedTuple):
    words: list[str]
    who: str
    org: str


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    as_json = "--json" in argv
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal's encoding may lack a letter of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        invocation = _invocation([word for word in argv if word != "--json"])
        reply = _run(invocation)
        if reply.refusal:
            raise reply.refusal
        shown = "\n\n".join(map(text_of, reply.messages))
        print(json.dumps(reply.data, default=str) if as_json else shown, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (Refused, Unavailable, OSError) as error:
        text = (
            f"{error.filename}: {error.strerror}."
            if isinstance(error, OSError) and error.filename
            else str(error)
        )
        print(printable(text), file=sys.stderr)
        if as_json:
            problems = [problem._asdict() for problem in getattr(error, "problems", ())]
            print(json.dumps({"error": text} | ({"problems": problems} if problems else {})))
        return 2 if isinstance(error, BadUsage) else 1
    except (KeyboardInterrupt, EOFError):
        return 130
    return int(bool(reply.data.get("failed")))


def _run(invocation: Invocation) -> Reply:
    tokens = parser.from_argv(invocation.words)
    if invocation.words == ["--version"]:
        from importlib.metadata import version

        return said(version("loadpath"), version=version("loadpath"))
    if not tokens or {"--help", "-h"} & set(invocation.words):
        commands = _on_the_command_line(CATALOGUE)
        topic = parser.lookup(tokens, commands)
        return help_on(topic.words if topic else "", commands, INTRODUCTION)
    command = parser.parse(
        tokens,
        _needed_for(tokens),
        lambda _: True,
        lambda: session.today(Settings.load(), invocation.who, invocation.org),
    )
    if isinstance(command, Help):
        return help_on(command.command, _on_the_command_line(CATALOGUE), INTRODUCTION)
    settings = Settings.load()
    if isinstance(command, Program):
        return command.invoked(invocation.who, invocation.org or settings.loadpath_org).run(settings)
    return session.run(command, settings, invocation.who, invocation.org or settings.loadpath_org)


def _on_the_command_line(catalogue: Catalogue) -> Catalogue:
    return {program.words: program for program in PROGRAMS} | dict(typed(catalogue, "cli"))


def _needed_for(tokens: list[parser.Token]) -> Catalogue:
    """Leaves out the commands that are not named, so that they are not imported. A typo needs them all."""
    named = parser.lookup(tokens, CATALOGUE)
    few = _on_the_command_line({named.words: named} if named else {})
    return few if parser.lookup(tokens, few) else _on_the_command_line(CATALOGUE)


def _invocation(argv: list[str]) -> Invocation:
    given = {"--as": "", "--org": ""}
    words = []
    stream = iter(argv)
    for word in stream:
        name, equals, value = word.partition("=")
        if name not in given:
            words.append(word)
        elif not (value := value if equals else next(stream, "")):
            raise BadUsage(f"{name} needs a value.", INTRODUCTION.splitlines()[0])
        else:
            given[name] = value
    return Invocation(words, given["--as"], given["--org"])
