"""Showing an answer: its card, its reasons and its warnings."""
