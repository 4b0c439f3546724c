"""Everything that persists. SQLAlchemy and files go in; tree values come out."""
