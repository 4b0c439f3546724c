"""Showing rules and their history."""
