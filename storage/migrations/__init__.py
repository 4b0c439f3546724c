"""Brings a database up to this release's schema. Alembic is slow to import, so only a change loads it."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from tree.errors import Refused

HEAD = "0015"


def schema_of(connection: Connection) -> str:
    """Empty for a new database."""
    if not inspect(connection).has_table("alembic_version"):
        return ""
    version: str = connection.scalar(text("SELECT version_num FROM alembic_version")) or ""
    if version > HEAD:
        raise Refused(
            f"The database has schema {version}, from a newer Loadpath; this one knows up to {HEAD}.",
            "Upgrade Loadpath.",
        )
    return version


def upgrade(connection: Connection, schema: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, schema)
    if connection.dialect.name == "postgresql":
        from storage.jobs import install_queue

        install_queue(connection)
