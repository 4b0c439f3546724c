"""The schema, in types that SQLite and PostgreSQL share. Instants are seconds since the epoch."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from tree.org import COLLECTIONS

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    }
)


def _text(name: str) -> Column[str]:
    return Column(name, Text, nullable=False)


def _whole(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False)


def _instant(name: str) -> Column[float]:
    return Column(name, Double, nullable=False)


def _org(primary_key: bool = False) -> Column[str]:
    return Column("org", Text, ForeignKey("orgs.key"), nullable=False, primary_key=primary_key)


def _partial(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


orgs = Table("orgs", metadata, Column("key", Text, primary_key=True), _whole("revision"))

workspaces = Table("workspaces", metadata, Column("id", Text, primary_key=True), _org())

revisions = Table(
    "revisions",
    metadata,
    _org(primary_key=True),
    Column("revision", Integer, primary_key=True),
    _instant("at"),
)

# A row is never rewritten: it holds from revision `since` up to `until`, so any past org can be loaded.
# `project` is the folded key of the one project that a row matters to, or empty.
shelves = {
    name: Table(
        name,
        metadata,
        _org(primary_key=True),
        Column("id", Text, primary_key=True),
        Column("since", Integer, primary_key=True),
        Column("until", Integer),
        _text("project"),
        _text("body"),
        Index(f"ix_{name}_project", "org", "project"),
    )
    for name in COLLECTIONS.values()
}

# `entry` is what the chain covers. `words` holds the free text that the entry has only a digest of.
log = Table(
    "log",
    metadata,
    _org(primary_key=True),
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    _instant("at"),
    _text("actor"),
    _text("action"),
    _text("node"),
    _text("entry"),
    _text("hash"),
    Column("words", Text),
    _text("subject"),
    Column("erased", BigInteger),  # the entry that records the erasure of its words, or of its answer's
    Index("ix_log_subject", "org", "subject"),
    Index("ix_log_node", "org", "node", "seq"),
    Index("ix_log_actor", "org", "actor", "seq", "at"),
)

# Retention periods, legal holds, and the channel that gets the log's head.
safeguards = Table(
    "safeguards",
    metadata,
    _org(primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("node", Text, primary_key=True),
    _text("body"),
)

# `org` is empty for a workspace that has not been set up, so it is no foreign key.
requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    _text("org"),
    _text("workspace"),
    _text("channel"),
    _text("message"),
    _text("thread"),
    Column("direct", Boolean, nullable=False),
    _text("asker"),
    _text("text"),
    _text("salt"),
    _instant("at"),
    _text("files"),
    _text("state"),
    Column("literal", Boolean, nullable=False),
    _text("node"),
    _text("task"),
    _text("revises"),
    _whole("starts"),
    _text("draft"),
    _text("failure"),
    Column("edited", Boolean, nullable=False),
    UniqueConstraint("workspace", "channel", "message"),
    Index("ix_requests_thread", "channel", "thread"),
    _partial("ix_requests_unfinished", "at", where="state IN ('pending', 'ready')"),
)

answers = Table(
    "answers",
    metadata,
    Column("id", Text, ForeignKey("requests.id"), primary_key=True),
    _org(),
    _text("node"),
    _text("asker"),
    _instant("at"),
    _text("text"),
    _text("record"),
    _text("posted"),
    # A summary of its review events, for queries. `entered` are those of the minutes that reviewers gave.
    _text("review"),
    _text("reviewer"),
    Column("minutes", Integer),
    Column("entered", Integer, nullable=False, server_default="0"),
    Index("ix_answers_node", "org", "node", "at", "review", "minutes", "entered"),  # all that `costs` reads
)

# The projects, other than its own, that a request has drawn on.
drawn_projects = Table(
    "drawn_projects",
    metadata,
    Column("request", Text, ForeignKey("requests.id"), primary_key=True),
    Column("project", Text, primary_key=True),
)

# The path that each file of a thread was given. An erased row keeps only its number, which is never used again.
attachment_names = Table(
    "attachment_names",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("thread", Text, primary_key=True),
    Column("request", Text, ForeignKey("requests.id"), nullable=False),
    _text("message"),
    _text("sender"),
    _text("path"),
    _text("file"),
    Column("number", Integer, primary_key=True),
    Index("ix_attachment_names_request", "request"),
)

# Rows are only added. `document` is the answer that began the life, and `entry` the event's entry in the log.
review_events = Table(
    "review_events",
    metadata,
    Column("document", Text, primary_key=True),
    Column("entry", BigInteger, primary_key=True, autoincrement=False),
    Column("answer", Text, ForeignKey("answers.id"), primary_key=True),
    _org(),
    _text("kind"),
    _text("actor"),
    _instant("at"),
    Column("minutes", Integer),
    Column("timed", Boolean, nullable=False),
    Column("break_glass", Boolean, nullable=False),
    Column("step", Text, nullable=False, server_default=""),
    Column("person", Text, nullable=False, server_default=""),
    Index("ix_review_events_answer", "answer"),
    Index("ix_review_events_at", "org", "at"),
    _partial("ix_review_events_queued", "org", where="kind IN ('recalled', 'requested')"),
)

# `frame` is the hash of a blob. With a `thread`, `messages` and `results` hold the numbers of its parts.
prompts = Table(
    "prompts",
    metadata,
    Column("id", Text, ForeignKey("answers.id"), primary_key=True),
    _text("frame"),
    _text("messages"),
    _text("speakers"),
    _text("results"),
    Column("thread", Text, nullable=False, server_default=""),
    _partial("ix_prompts_thread", "thread", where="thread != ''"),
)

prompt_parts = Table(
    "prompt_parts",
    metadata,
    Column("thread", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    _text("sha256"),
    _text("body"),
)

deliverables = Table(
    "deliverables",
    metadata,
    Column("id", Text, ForeignKey("answers.id"), primary_key=True),
    _org(),
    _text("node"),
    _text("task"),
    _text("series"),
    _whole("number"),
    _text("spec"),
    _text("body"),
    Column("waiting", Boolean, nullable=False),
    _whole("reminders"),
    _text("warnings"),
    Index("ix_deliverables_series", "org", "node", "series", "number"),
    _partial("ix_deliverables_waiting", "org", where="waiting"),
)

filings = Table(
    "filings",
    metadata,
    Column("deliverable", Text, ForeignKey("deliverables.id"), primary_key=True),
    Column("copy", Text, primary_key=True),
    _org(),
    _text("path"),
    _text("sha256"),
    Column("filed", Boolean, nullable=False),
    _text("problem"),
    _whole("tries"),
    Column("due", Double),
    Column("link", Text, nullable=False, server_default=""),
    _partial("ix_filings_due", "due", where="due IS NOT NULL"),
)

# What an erased filing's copies are still known by. It holds no text.
erased_documents = Table(
    "erased_documents",
    metadata,
    _org(),
    _text("node"),
    _text("sha256"),
    _text("number"),
    Index("ix_erased_documents_node", "org", "node"),
)

# The workbooks and charts that go with an answer. Their bytes are blobs.
answer_files = Table(
    "answer_files",
    metadata,
    Column("answer", Text, ForeignKey("answers.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    _org(),
    _text("sha256"),
    Index("ix_answer_files_sha256", "sha256"),
)

blobs = Table(
    "blobs",
    metadata,
    _org(primary_key=True),
    Column("sha256", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# A trouble that the admins have been told of, and that has not ended.
alerts = Table("alerts", metadata, _org(primary_key=True), Column("subject", Text, primary_key=True))

memos = Table(
    "memos", metadata, Column("id", Text, primary_key=True), _text("body"), Column("expires", Double)
)

calls = Table(
    "calls",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _org(),
    _text("node"),
    _text("subject"),
    _instant("at"),
    _text("model"),
    _text("outcome"),
    _whole("input"),
    _whole("cache_read"),
    _whole("cache_write_5m"),
    _whole("cache_write_1h"),
    _whole("output"),
    _whole("thinking"),
    Column("usd", Double),
)

# The sums of `calls`, kept in the transaction that charges each.
spend = Table(
    "spend",
    metadata,
    _org(primary_key=True),
    *(Column(name, Text, primary_key=True) for name in ("month", "node", "task", "model")),
    Column("model_usd", Double, nullable=False),
    *map(_whole, ("calls", "failed_calls", "unpriced_calls")),
    *(
        Column(name, BigInteger, nullable=False)
        for name in ("input", "cache_read", "cache_write", "output", "thinking")
    ),
    Column("estimated_calls", Integer, nullable=False, server_default="0"),
    sqlite_with_rowid=False,
)

# A call to Claude that has begun and has not been charged. `input` is an estimate, in tokens.
open_calls = Table(
    "open_calls",
    metadata,
    Column("id", Text, primary_key=True),
    _org(),
    *map(_text, ("node", "task", "subject", "model")),
    _whole("input"),
    _instant("at"),
)

# Money reserved for a call that is under way.
holds = Table(
    "holds",
    metadata,
    Column("id", Text, primary_key=True),
    _org(),
    _text("node"),
    _text("task"),
    Column("usd", Double, nullable=False),
    _instant("expires"),
)

# Each person's latest questions, at the nodes that limit them.
asks = Table(
    "asks",
    metadata,
    _org(primary_key=True),
    *(Column(name, Text, primary_key=True) for name in ("node", "person", "request")),
    _instant("at"),
)

notices = Table(
    "notices",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _text("key"),
    _text("org"),
    _text("subject"),
    _text("channel"),
    _text("thread"),
    _text("reader"),
    _text("message"),
    _text("posted"),
    _whole("edition"),
    _whole("tries"),
    Column("due", Double),
    _text("blob"),
    _text("about"),
    Column("direct", Boolean, nullable=False),
    _instant("queued"),
    _text("problem"),
    _text("request"),
    Index("ix_notices_subject", "org", "subject"),
    _partial("ix_notices_due", "due", where="due IS NOT NULL"),
)

# `id` is a request's, and `state` the one that it goes back to.
stalled = Table(
    "stalled",
    metadata,
    Column("id", Text, primary_key=True),
    _text("org"),
    _text("state"),
    _text("problem"),
    _instant("since"),
    _instant("due"),
)

petitions = Table(
    "petitions",
    metadata,
    Column("id", Text, primary_key=True),
    _org(),
    _text("node"),
    _text("asker"),
    _instant("at"),
    _text("command"),
    _text("args"),
    _text("summary"),
    _text("state"),
    _text("decider"),
    _partial("ix_petitions_open", "org", where="state = 'open'"),
)

proposals = Table(
    "proposals",
    metadata,
    Column("id", Text, primary_key=True),
    _org(primary_key=True),
    _text("author"),
    _instant("at"),
    _text("via"),
    _text("reason"),
    _text("change"),
    _text("state"),
    _whole("edition"),
    _text("course"),
    Index("ix_proposals_org", "org"),
    _partial("ix_proposals_open", "org", where="state = 'open'"),
)

checks = Table(
    "checks",
    metadata,
    Column("id", Text, primary_key=True),
    _org(primary_key=True),
    _text("node"),
    _text("asker"),
    Column("due", Double),
    _whole("tries"),
    _text("findings"),
    _partial("ix_checks_due", "due", where="due IS NOT NULL"),
)

break_glass = Table(
    "break_glass",
    metadata,
    Column("id", Text, primary_key=True),
    _org(),
    _text("node"),
    _text("who"),
    _instant("at"),
    _text("what"),
    _text("reason"),
    _text("reviewer"),
)

# Either `sealed` holds the encrypted secret, or `reference` says where the operator keeps it.
secrets = Table(
    "secrets", metadata, Column("id", Text, primary_key=True), _org(), _text("sealed"), _text("reference")
)

# A tool loop that is waiting for a person, or has a call with side effects under way.
loops = Table(
    "loops", metadata, Column("id", Text, ForeignKey("requests.id"), primary_key=True), _text("state")
)

confirmations = Table(
    "confirmations",
    metadata,
    Column("id", Text, primary_key=True),
    _org(),
    _text("node"),
    _text("request"),
    _text("call"),
    _text("asker"),
    _text("role"),
    _text("tool"),
    _text("arguments"),
    _text("digest"),
    _text("why"),
    _instant("expires"),
    _text("state"),
    _text("decider"),
    UniqueConstraint("request", "call"),
    Index("ix_confirmations_tool", "org", "node", "tool"),
    _partial("ix_confirmations_open", "org", where="state = 'open'"),
)

# Work that starts by itself. `due` is its next time, or the next look at its folder.
routines = Table(
    "routines",
    metadata,
    Column("id", Text, primary_key=True),
    _org(),
    *map(_text, ("node", "owner", "workspace", "kind", "text", "task", "channel", "zone", "cron", "pattern")),
    Column("once", Double),
    Column("per_project", Boolean, nullable=False),
    Column("quiet", Boolean, nullable=False),
    _instant("at"),
    *map(_text, ("state", "why", "paused_by", "replaces", "request")),
    Column("due", Double),
    _whole("failures"),
    _whole("version"),
    Column("on_change", Text, nullable=False, server_default="ask"),
    Index("ix_routines_owner", "org", "owner"),
    _partial("ix_routines_due", "due", where="due IS NOT NULL AND pattern = ''"),
    _partial("ix_routines_watching", "due", where="due IS NOT NULL AND pattern != ''"),
)

# `occasion` is a due time or a file, so neither can run twice. A run's request has the run's id.
routine_runs = Table(
    "routine_runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("routine", Text, ForeignKey("routines.id"), nullable=False),
    *map(_text, ("occasion", "node", "file", "state", "problem")),
    _instant("due"),
    _whole("missed"),
    Column("usd", Double),
    Column("identity", Text, nullable=False, server_default=""),
    UniqueConstraint("routine", "occasion", "node"),
    Index("ix_routine_runs_routine", "routine", "due"),
    _partial("ix_routine_runs_queued", "due", where="state = 'queued'"),
    _partial("ix_routine_runs_running", "due", where="state = 'running'"),
)

# The files that a routine has seen. A row with no `path` says that it has seen the project's folder.
routine_files = Table(
    "routine_files",
    metadata,
    Column("routine", Text, ForeignKey("routines.id"), primary_key=True),
    Column("project", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    _text("stamp"),
    _text("state"),
    _instant("since"),
    Column("identity", Text, nullable=False, server_default=""),
)

# For replicas: a person or channel that a platform has told one of them about.
news = Table(
    "news",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _text("subject"),
    _instant("at"),
)

# Outside apps that have registered themselves. One is `used` once a person has connected it.
app_clients = Table(
    "app_clients",
    metadata,
    Column("id", Text, primary_key=True),
    _text("body"),
    Column("used", Boolean, nullable=False),
    _instant("ends"),
)

# A person's connection to an outside app. The last four columns are digests of its tokens.
app_connections = Table(
    "app_connections",
    metadata,
    Column("id", Text, primary_key=True),
    _org(),
    *map(_text, ("account", "workspace", "client_id", "client", "returns_to", "resource")),
    _instant("at"),
    _instant("renewed"),
    *map(_text, ("access", "family", "refresh", "previous")),
    UniqueConstraint("access"),
    UniqueConstraint("family"),
)
