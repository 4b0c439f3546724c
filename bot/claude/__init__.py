"""The client of the Claude API, and the tool loop."""
