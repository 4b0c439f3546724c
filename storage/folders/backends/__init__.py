"""The kinds of storage that job folders can be on."""
