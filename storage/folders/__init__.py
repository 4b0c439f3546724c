"""The firm's file server: its job folders as projects, and the files in them as text."""
