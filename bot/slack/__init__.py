"""The Slack front end: translates in, renders out, decides nothing."""
