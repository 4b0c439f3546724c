"""The programs `backup` and `restore`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from bot.cli.programs import Program
from bot.cli.session import has_database, open_database
from bot.commands.base import help_text
from bot.messages import Message, Reply, counted
from bot.settings import Settings
from tree.errors import Refused

if TYPE_CHECKING:
    from storage.backup import Copied

FOR_A_PROJECT = "To bring back an archived project, run `loadpath --as OWNER unarchive NODE`."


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
    """Checks a backup's log and loads it into an empty database, SQLite or PostgreSQL."""

    words = "restore"

    file: Annotated[Path, help_text("The file that `backup` wrote.")]

    def run(self, settings: Settings) -> Reply:
        from storage.backup import restore

        if not self.file.is_file():
            raise Refused(f"There is no backup file {self.file}.", FOR_A_PROJECT)
        with closing(open_database(settings)) as database:
            copied = restore(database, self.file)
        note = (
            "Stored secrets open only with the encryption keys of the system that it came from. "
            "Whatever was done after the backup is undone, erasures, holds and denies too. "
            "Before `serve`, see “After a restore” in docs/admins/replicas.md."
        )
        return _report(f"Restored {counted(copied.rows, 'row')} into {database.name}.", copied, note)


def _report(text: str, copied: "Copied", note: str) -> Reply:
    facts = tuple((org, f"log entry {head.seq}, {head.hash}") for org, head in copied.heads.items())
    heads = {org: head._asdict() for org, head in copied.heads.items()}
    return Reply(Message(text=text, facts=facts, note=note), {"rows": copied.rows, "heads": heads})


PROGRAMS = (Backup, Restore)
