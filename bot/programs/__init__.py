"""What `loadpath` runs outside the gate, since it needs no org: `doctor`, `init`, `backup` and the like."""
