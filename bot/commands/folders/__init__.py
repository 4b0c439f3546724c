"""Job folders: scanning, reading, and shutting those that may be restricted."""
