"""The certificate authorities that HTTPS clients trust."""

import ssl
from functools import cache


@cache
def trusted() -> ssl.SSLContext:
    """What a client would load for itself. Loading costs more than a call does, so they share it."""
    import httpx2  # only what calls out needs it

    return httpx2.create_ssl_context()
