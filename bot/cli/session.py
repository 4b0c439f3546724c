"""Runs one catalogue command for the operator, with their own rights or with somebody's by `--as`."""

import getpass
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bot import gate
from bot.commands import catalogue
from bot.commands.base import Command
from bot.commands.context import Caller
from bot.commands.identities import OPERATOR
from bot.commands.nodes.timezone import ShowTimezone
from bot.commands.replay import NoKey, Replayed, Trial
from bot.commands.slow import Phase, Slow, SlowContext, command_of
from bot.commands.surfaces import COMMAND_LINE
from bot.json_object import Json
from bot.messages import FollowUp, Message, Reply
from bot.runtime.phases import run_phases_blocking
from bot.settings import Settings, secret
from storage import orgs, whole_files
from storage.database import FILE_NAME, Database, Transaction
from storage.folders.backends import remembered
from storage.migrations import HEAD
from storage.records import erasure_on_disk
from tree.errors import BadUsage, Refused
from tree.keys import ACCOUNT, fold, suggest
from tree.org import Org
from tree.service_accounts import CLAUDE
from tree.times import date_of

if TYPE_CHECKING:
    from bot.runtime.runtime import Runtime


def has_database(settings: Settings) -> bool:
    """Whether there is a database to open. Opening makes a new SQLite file, so ask before you only read."""
    return bool(settings.loadpath_database_url or (settings.loadpath_home / FILE_NAME).exists())


def open_database(settings: Settings, schema: str = HEAD) -> Database:
    url, keys = secret(settings.loadpath_database_url), secret(settings.loadpath_keys)
    remembered.keep_in(settings.loadpath_home / "cache")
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
        """Runs a command and the stored jobs that go with it, since no server may be running."""
        self.logged_uses.clear()
        for follow_up in command.waits_for():
            self._run_job(follow_up, Reply(Message()))
        reply = self.through_gate(command)
        for follow_up in reply.follow_ups:
            reply = self._run_job(follow_up, reply)
        return reply

    def as_operator(self, command: Command) -> Reply:
        return Session(self.database, self.settings, "", self.org_key).through_gate(command)

    def wait_for(self, work: Callable[["Runtime"], Awaitable[None]]) -> None:
        from bot.cli.claude import work_now

        work_now(self.settings, self.database, work)

    def through_gate(self, command: Command) -> Reply:
        """Runs the command, with any slow work that it calls for between transactions."""
        slow_ctx = SlowContext(self.database, self._replay, self._ask_each)
        return _written(run_phases_blocking(command, self._transact, slow_ctx))

    def _run_job(self, follow_up: FollowUp, reply: Reply) -> Reply:
        from bot.jobs import kinds  # a command that only reads starts sooner without them

        return kinds.stored(follow_up.job).at_terminal(self, follow_up.id, reply)

    def _after_change(self, command: Command, before: Org, after: Org) -> list[Message]:
        from bot.jobs import kinds

        return [note for job in kinds.periodic() for note in job.at_terminal(self, command, before, after)]

    def _replay(self, trials: list[Trial], subject: str, cap: float) -> list[Replayed]:
        if not self.settings.anthropic_api_key and not holds_a_key(self.database):
            return []
        from bot.cli.claude import replay_now

        return replay_now(self.settings, self.database, trials, subject, cap)

    def _ask_each(self, org: str, node: str, subject: str, bodies: Sequence[Json]) -> list[str]:
        if not self.settings.anthropic_api_key and not holds_a_key(self.database):
            raise NoKey("There is no Claude key.")
        from bot.cli.claude import ask_each_now

        return ask_each_now(self.settings, self.database, org, node, subject, bodies)

    def _transact(self, phase: Phase) -> Reply | Slow[Any]:
        who, settings, command = self.who, self.settings, command_of(phase)
        if phase.writes:
            catalogue.import_all()
        with self.database.transaction(phase.writes) as tx:
            orgless = command.orgless and not command.org_key()
            org = Org("") if orgless else _org(tx, command, settings, who, self.org_key)
            self.org_key = org.key
            if who and not org.person(who) and not ACCOUNT.fullmatch(who):
                hint = suggest(
                    who, org.people.by_id, "`--as` takes a handle from the firm file, or an account."
                )
                raise Refused(f"There is no person {who}.", hint)
            caller = Caller(
                who or OPERATOR, COMMAND_LINE, org.key, operator=_operator(), model=settings.loadpath_model
            )
            reply = gate.run_phase(tx, phase, replace(caller, logged_uses=self.logged_uses), time.time(), org)
            after = tx.orgs.get(org.key or command.org_key(), org)
        if not isinstance(reply, Slow) and command.writes and after.revision != org.revision:
            return replace(reply, more=(*reply.more, *self._after_change(command, org, after)))
        return reply


def _written(reply: Reply) -> Reply:
    if not (names := [Path(file.name).name for file in reply.files]):
        return reply
    for name, file in zip(names, reply.files, strict=True):
        whole_files.write(Path(name), file.data)
    return replace(reply.handed_over(f"Wrote {' and '.join(names)}."), data={**reply.data, "file": names[0]})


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
        now = time.time()  # a rule that is due to move to another project needs that project too
        if all(rule.home in around.nodes for rule in around.rules if rule.starts > now):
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
