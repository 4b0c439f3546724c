"""Claude's tools, and the executor that decides, runs and logs their calls."""
