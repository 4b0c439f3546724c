"""The demo: a third front end, in a browser, on a throw-away database."""
