"""Turns instruction files and manuals into proposed rules."""
