"""The name that each file of a thread was given."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    texts = ("channel", "thread", "request", "message", "sender", "path", "file")
    op.create_table(
        "attachment_names",
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("channel", "thread", "number", name="pk_attachment_names"),
        sa.ForeignKeyConstraint(["request"], ["requests.id"], name="fk_attachment_names_request"),
    )
    op.create_index("ix_attachment_names_request", "attachment_names", ["request"])
