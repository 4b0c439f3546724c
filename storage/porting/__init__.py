"""Instruction files, in both directions: read into a draft of a firm, and written from the tree."""
