"""The bot: front ends, the gate, commands and the path of a request."""
