"""Service accounts, connectors, and confirming what Claude does with them."""
