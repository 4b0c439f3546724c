"""Talks to Claude: one streamed call, the tool loop around it, and the tools."""
