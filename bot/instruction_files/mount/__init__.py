"""Writes each node's rules into its folder, and finds what has changed there since."""
