"""One class for each command. Chat text, buttons, forms and the command line all build these."""
