"""Accepting and returning work, and the queue of what waits."""
