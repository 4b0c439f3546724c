"""Bringing rules in from files, and taking the tree out to Claude Code."""
