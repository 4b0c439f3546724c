"""Speed, measured against targets. `make bench` runs it, and docs/performance.md explains it."""
