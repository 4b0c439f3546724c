"""Making documents from task types, and filing them."""
