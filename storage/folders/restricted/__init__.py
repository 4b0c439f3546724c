"""Recognizes a restricted project's folder and files, wherever they have been moved."""
