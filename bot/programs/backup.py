"""The programs `backup` and `restore`."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from bot.cli.programs import Program
from bot.cli.session import has_database, open_database
from bot.commands.base import help_text
from bot.commands.nodes.lifecycle import FOR_A_BACKUP
from bot.messages import Message, Reply, counted
from bot.settings import Settings
from tree.errors import BadUsage, Refused

if TYPE_CHECKING:
    from storage.backup import Copied

FOR_A_PROJECT = "To bring back an archived project, run `loadpath --as OWNER restore NODE`."


class Backup(Program):
    """Writes the whole database to a new file, from one moment, while the bot goes on running."""

    words = "backup"

    file: Annotated[Path, help_text("The new file to write the backup to.")]

    def run(self, settings: Settings) -> Reply:
        from storage.backup import back_up

        if not has_database(settings):
            raise Refused(f"There is no database in {settings.loadpath_home}.", "Check LOADPATH_HOME.")
        with closing(open_database(settings, schema="")) as database:
            copied = back_up(database, self.file)
        note = "The encryption keys are not in it. Keep them too, somewhere else."
        return _report(f"Wrote {counted(copied.rows, 'row')} to {self.file}.", copied, note)


class Restore(Program):
    """Checks a backup's log and loads it into an empty database, SQLite or PostgreSQL.

    With `--as`, `restore` brings back an archived project instead.
    """

    words = "restore"

    file: Annotated[Path, help_text("The file that `backup` wrote.")]

    def run(self, settings: Settings) -> Reply:
        from storage.backup import restore

        if not self.file.is_file():
            raise Refused(f"There is no backup file {self.file}.", FOR_A_PROJECT)
        with closing(open_database(settings)) as database:
            copied = restore(database, self.file)
        note = "Stored secrets open only with the encryption keys of the system that it came from."
        return _report(f"Restored {counted(copied.rows, 'row')} into {database.name}.", copied, note)


@contextmanager
def naming_the_other_restore(words: list[str], who: str) -> Iterator[None]:
    """`--as` decides what `restore` means, so a refusal that suits the other meaning names it."""
    try:
        yield
    except Refused as refusal:
        if not words or words[0].lower() != Restore.words:
            raise
        if who and len(words) > 1 and os.path.isfile(words[1]):
            raise BadUsage(
                f"{words[1]} is a file, and with `--as`, `restore` brings back an archived project.",
                "To load a backup, leave out `--as`.",
            ) from None
        if isinstance(refusal, BadUsage):
            raise BadUsage(f"{refusal}\n{FOR_A_BACKUP if who else FOR_A_PROJECT}") from None
        raise


def _report(text: str, copied: "Copied", note: str) -> Reply:
    facts = tuple((org, f"log entry {head.seq}, {head.hash}") for org, head in copied.heads.items())
    heads = {org: head._asdict() for org, head in copied.heads.items()}
    return Reply(Message(text=text, facts=facts, note=note), {"rows": copied.rows, "heads": heads})


PROGRAMS = (Backup, Restore)
