"""Random ids that can be read aloud and typed on a phone, and that count nothing."""

import secrets

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"


def new_id(prefix: str) -> str:
    bits = secrets.randbits(60)
    return prefix + "-" + "".join(_ALPHABET[bits >> shift & 31] for shift in range(0, 60, 5))
