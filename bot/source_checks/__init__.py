"""Compares the values that Claude handed in with what people and files said."""
