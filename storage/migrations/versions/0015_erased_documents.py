"""What an erased document's copies are still known by."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "erased_documents",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("org", "node", "sha256", "number")),
        sa.ForeignKeyConstraint(["org"], ["orgs.key"], name="fk_erased_documents_org"),
    )
    op.create_index("ix_erased_documents_node", "erased_documents", ["org", "node"])
