"""Lays a deliverable's values out as a file: in the firm's DOCX template, or as Markdown."""
