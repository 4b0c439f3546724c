"""Claude's tools, one class each. They sit below the commands and the prompt, which read their traits."""
