"""Keeps `is_local` in reach of the folder scan until that imports it from `kinds`."""

from storage.folders.backends.kinds import is_local

__all__ = ["is_local"]
