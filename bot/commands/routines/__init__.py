"""Routines: work that starts by the clock or by a new file."""
