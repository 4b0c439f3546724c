"""Reads files into pages for Claude, and writes deliverables."""
