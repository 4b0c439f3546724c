"""Builds the request that Claude is sent."""
