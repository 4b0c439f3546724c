"""Browsing the tree, and adding, moving, closing and restricting its nodes."""
