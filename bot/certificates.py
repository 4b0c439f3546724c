"""The certificate authorities that HTTPS clients trust."""

import ssl
from functools import cache

import httpx2


@cache
def trusted() -> ssl.SSLContext:
    """What a client would load for itself. Loading costs more than a call does, so they share it."""
    return httpx2.create_ssl_context()
