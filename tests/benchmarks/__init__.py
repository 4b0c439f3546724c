"""Speed, measured against targets. `make bench` runs it, and docs/developers/performance.md explains it."""
