"""`loadpath doctor`: checks everything that `serve` depends on, and names the remedy for each fault."""
