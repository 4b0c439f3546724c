"""The command line: the same commands as in chat, and the few that only an operator has."""
