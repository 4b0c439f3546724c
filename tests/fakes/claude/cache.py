"""The prompt cache: which prefix a request reads, and which it writes."""

import time

LOOKBACK = 20
SECONDS = {"5m": 300, "1h": 3600}


class Cache:
    def __init__(self):
        self._entries = {}
        self._skipped = 0

    def advance(self, seconds):
        """Let time pass, so that entries expire."""
        self._skipped += seconds

    def price(self, prompt, minimum):
        """Return the input side of the usage, and the entries to `keep` once the response starts."""
        hits = [hit for index, _ in prompt.breakpoints if (hit := self._find(prompt.positions, index))]
        entries = {hit.key: self._entries[hit.key][0] for hit in hits}
        read = covered = max((hit.tokens for hit in hits), default=0)
        written = dict.fromkeys(SECONDS, 0)
        for index, ttl in prompt.breakpoints:
            position = prompt.positions[index]
            if position.tokens >= minimum:
                entries.setdefault(position.key, ttl)
                written[ttl] += max(0, position.tokens - covered)
                covered = max(covered, position.tokens)
        usage = {
            "input_tokens": prompt.tokens - covered,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": covered - read,
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": tokens for ttl, tokens in written.items()},
        }
        return usage, entries

    def keep(self, entries):
        self._entries |= {key: (ttl, self._now() + SECONDS[ttl]) for key, ttl in entries.items()}

    def _find(self, positions, breakpoint):
        for position in reversed(positions[: breakpoint + 1]):
            if positions[breakpoint].step - position.step >= LOOKBACK:
                break
            if position.key in self._entries and self._entries[position.key][1] > self._now():
                return position
        return None

    def _now(self):
        return time.monotonic() + self._skipped
