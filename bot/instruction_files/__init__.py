"""Rules from and to instruction files such as CLAUDE.md."""
