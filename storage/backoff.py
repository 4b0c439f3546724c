"""How long stored work waits after a failure."""

MAX_DOUBLINGS = 20


def backoff(tries: int, first: float, longest: float) -> float:
    """The seconds to wait after `tries` earlier failures: `first`, doubled for each, up to `longest`."""
    return float(min(first * 2 ** min(tries, MAX_DOUBLINGS), longest))
