"""What `/metrics` reports. No label names a person, a channel or a node."""

from prometheus_client import Counter, Gauge, Histogram

from storage.answers import Call
from storage.folders.time_limit import stalled_folders

REQUESTS = Counter("loadpath_requests", "Questions that ended, by how", ["outcome"])
SECONDS = Histogram(
    "loadpath_request_seconds",
    "From a question being taken up to its answer being delivered",
    buckets=(0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300),
)
WORKING = Gauge("loadpath_requests_working", "Questions that Claude is working on")
QUEUED = Gauge("loadpath_requests_queued", "Questions that are waiting for a free place")
MODEL_CALLS = Counter("loadpath_model_calls", "Calls to Claude, by stop reason or error", ["outcome"])
MODEL_TOKENS = Counter("loadpath_model_tokens", "Tokens, by kind", ["kind"])
MODEL_USD = Counter("loadpath_model_usd", "The cost of calls whose price is known")
STALLED = Gauge("loadpath_folders_stalled", "Folders in which a call to the storage hangs")
STALLED.set_function(stalled_folders)
CHAT_ERRORS = Counter("loadpath_chat_errors", "Failed calls to a chat platform", ["passing"])


_TOKENS = {
    kind: MODEL_TOKENS.labels(kind)
    for kind in ("input", "cache_read", "cache_write_5m", "cache_write_1h", "output")
}


def count_call(call: Call) -> Call:
    MODEL_CALLS.labels(call.outcome).inc()
    MODEL_USD.inc(call.usage.usd or 0)
    for kind, counter in _TOKENS.items():
        counter.inc(max(getattr(call.usage, kind), 0))
    return call
