"""Proposing a change, and deciding it."""
