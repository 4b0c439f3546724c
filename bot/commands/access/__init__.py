"""Roles, channels, linked accounts and break-glass."""
