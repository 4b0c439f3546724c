"""Decides, runs and logs the calls that Claude makes of the tools in `bot.tools`."""
