"""Runs one catalogue command for the operator, with their own rights or with somebody's by `--as`."""

import getpass
import time
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from bot import gate
from bot.commands.base import Command
from bot.commands.context import Caller
from bot.commands.deliverables.files import Refile
from bot.commands.nodes.timezone import ShowTimezone
from bot.commands.proposals.decide import Approve
from bot.commands.proposals.prose_checks import Lint, ShowFindings
from bot.commands.proposals.queue import ShowProposal
from bot.commands.replay import Replayed, Trial
from bot.commands.slow import Phase, Slow, SlowContext, command_of
from bot.messages import Message, Reply, counted
from bot.runtime.phases import run_phases_blocking
from bot.settings import Settings, secret
from storage import orgs, whole_files
from storage.database import FILE_NAME, Database, Transaction
from storage.folders.for_node import SecretOf
from storage.migrations import HEAD
from storage.records import erasure_on_disk
from tree.errors import BadUsage, Refused
from tree.keys import ACCOUNT, fold, suggest
from tree.org import Org
from tree.service_accounts import CLAUDE
from tree.times import date_of


def has_database(settings: Settings) -> bool:
    """Whether there is a database to open. Opening makes a new SQLite file, so ask before you only read."""
    return bool(settings.loadpath_database_url or (settings.loadpath_home / FILE_NAME).exists())


def open_database(settings: Settings, schema: str = HEAD) -> Database:
    url, keys = secret(settings.loadpath_database_url), secret(settings.loadpath_keys)
    return Database(settings.loadpath_home, url, keys, schema)


def holds_a_key(database: Database) -> bool:
    """Whether any node has a Claude account of its own, which makes ANTHROPIC_API_KEY optional."""
    with database.transaction(writes=False) as tx:
        return any(held.service == CLAUDE for key in orgs.keys(tx) for held in orgs.load(tx, key).identities)


def run(command: Command, settings: Settings, who: str, org_key: str) -> Reply:
    command.prepare()
    if not command.orgless and not has_database(settings):
        raise _nothing_loaded(settings)
    with closing(open_database(settings)) as database:
        if database.shared:
            with database.transaction(writes=False) as tx:
                erasure_on_disk.catch_up(database.home, erasure_on_disk.last_erasure(tx))
        return Session(database, settings, who, org_key).run(command)


def today(settings: Settings, who: str, org_key: str) -> date:
    zone = run(ShowTimezone(), settings, who, org_key or settings.loadpath_org).data["timezone"]
    return date_of(time.time(), zone)


class Session:
    def __init__(self, database: Database, settings: Settings, who: str, org_key: str) -> None:
        self.database, self.settings, self.who, self.org_key = database, settings, who, org_key
        self.logged_uses: set[str] = set()

    def run(self, command: Command) -> Reply:
        """A prose check that the command calls for is run here, so that its result is in the reply."""
        self.logged_uses.clear()
        if isinstance(command, Approve) and not command.unchecked:
            self.check(ShowProposal(id=command.id))
        reply = self.through_gate(command)
        if id := reply.data.get("to_file"):  # with no server running, nothing else would file it
            filed = Session(self.database, self.settings, "", self.org_key).through_gate(Refile(id=id))
            return replace(
                reply, data={**reply.data, "files": filed.data.get("files", [])}, more=(filed.message,)
            )
        if isinstance(command, Lint) and "check" in reply.data:
            return self.check(ShowFindings(id=reply.data["check"]))
        if command.writes and (id := reply.data.get("proposal")):
            return replace(reply, more=(self.check(ShowProposal(id=id)).message,))
        return reply

    def check(self, show: ShowProposal | ShowFindings) -> Reply:
        shown = self.through_gate(show)
        if not shown.data.get("unchecked"):
            return shown
        from bot.cli.claude import check_now

        check_now(self.settings, self.database, self.org_key, show.id)
        return self.through_gate(show)

    def through_gate(self, command: Command) -> Reply:
        """Runs the command, with any slow work that it calls for between transactions."""
        slow_ctx = SlowContext(self.settings.loadpath_home, self.database.secret_of, self._replay)
        return _written(run_phases_blocking(command, self._transact, slow_ctx))

    def _replay(self, trials: list[Trial], subject: str, cap: float) -> list[Replayed]:
        if not self.settings.anthropic_api_key and not holds_a_key(self.database):
            return []
        from bot.cli.claude import replay_now

        return replay_now(self.settings, self.database, trials, subject, cap)

    def _transact(self, phase: Phase) -> Reply | Slow[Any]:
        who, settings, command = self.who, self.settings, command_of(phase)
        with self.database.transaction(phase.writes) as tx:
            orgless = command.orgless and not command.org_key()
            org = Org("") if orgless else _org(tx, command, settings, who, self.org_key)
            self.org_key = org.key
            if who and not org.person(who) and not ACCOUNT.fullmatch(who):
                hint = suggest(
                    who, org.people.by_id, "`--as` takes a handle from the firm file, or an account."
                )
                raise Refused(f"There is no person {who}.", hint)
            caller = Caller(who, "cli", org.key, operator=_operator(), model=settings.loadpath_model)
            reply = gate.run_phase(tx, phase, replace(caller, logged_uses=self.logged_uses), time.time(), org)
            after = tx.orgs.get(org.key or command.org_key(), org)
        if isinstance(reply, Slow):
            return reply
        if command.writes and after.revision != org.revision and command.words != "restrict":
            reply = replace(
                reply, more=(*reply.more, *_mark_newly_guarded(org, after, self.database.secret_of))
            )
        if (
            command.writes
            and after.revision != org.revision
            and any(n.remount for n in after.nodes.at(after.key))
        ):
            from bot.instruction_files.mount.write import remount_opted

            if left := remount_opted(org if org.key else None, after, self.database.secret_of):
                note = Message(text=f"Mounting again met {counted(left, 'problem')}. `drift` says more.")
                return replace(reply, more=(*reply.more, note))
        return reply


def _mark_newly_guarded(before: Org, after: Org, secret_of: SecretOf) -> list[Message]:
    """For new guards, since no bot may be running to scan. Says what could not be marked."""
    gaps = []
    for node in after.nodes.since(before.nodes)[0]:
        was = before.nodes.get(node.key)
        if node.is_guarded and node.folder and not (was and was.is_guarded):
            from bot.commands.folders.restricted import gaps_in, mark_now

            gaps += gaps_in(mark_now(after, node.key, secret_of))
    return [Message(text=gap) for gap in gaps]


def _written(reply: Reply) -> Reply:
    if not (file := reply.file):
        return reply
    path = Path(Path(file.name).name)
    whole_files.write(path, file.data)
    return replace(reply.handed_over(f"Wrote {path}."), data={**reply.data, "file": str(path)})


def _org(tx: Transaction, command: Command, settings: Settings, who: str, wanted: str) -> Org:
    keys, node = orgs.keys(tx), getattr(command, "node", "")
    if own := command.org_key():
        return next((orgs.load(tx, key) for key in keys if fold(key) == fold(own)), Org(""))
    if not keys:
        raise _nothing_loaded(settings)
    if wanted and not (keys := [key for key in keys if fold(key) == fold(wanted)]):
        raise Refused(f"There is no org {wanted}.", suggest(wanted, orgs.keys(tx)))
    if len(keys) > 1:
        keys = _narrowed([orgs.load_around(tx, key, node) for key in keys], who, node)
    if command.local and node and (around := orgs.load_around(tx, keys[0], node)).find(node):
        return around
    return orgs.load(tx, keys[0])


def _narrowed(candidates: list[Org], who: str, node: str) -> list[str]:
    """The person comes first, so that they never find themselves in an org that is not theirs."""
    fitting = [org for org in candidates if org.person(who)] or candidates
    if len(fitting) > 1:
        fitting = [org for org in fitting if org.find(node)] or fitting
    if len(fitting) > 1:
        raise BadUsage("This database holds several orgs.", "Put `--org KEY` before the command.")
    return [fitting[0].key]


def _nothing_loaded(settings: Settings) -> Refused:
    place = "the database" if settings.loadpath_database_url else settings.loadpath_home
    return Refused(f"No firm is loaded in {place}.", "Run `loadpath apply FILE` first.")


def _operator() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
