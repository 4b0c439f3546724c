"""The key that signs the Connector's requests, and the tokens that the bot is given."""

import time
from datetime import UTC, datetime
from functools import cache

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fakes.teams.objects import APP

ISSUER = "https://api.botframework.com"
SECRET = "teams-fake-secret"
BOT_SCOPE = "https://api.botframework.com/.default"
GRAPH_SCOPE = "https://graph.microsoft.com/.default"


@cache
def key(name):
    return rsa.generate_private_key(65_537, 2_048)


def published(*names):
    keys = [jwt.algorithms.RSAAlgorithm.to_jwk(key(name).public_key(), as_dict=True) for name in names]
    return {"keys": [jwk | {"kid": name, "use": "sig"} for name, jwk in zip(names, keys, strict=True)]}


def signed(service, signer="first", kid=None, **changes):
    """A claim that is changed to None is left out."""
    # PyJWT reads the real clock, which a test's clock does not move.
    span = {"nbf": datetime.now(UTC), "exp": int(time.time()) + 3_600}
    claims = {"iss": ISSUER, "aud": APP, "serviceurl": service} | span | changes
    claims = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(claims, key(signer), "RS256", {"kid": kid or signer})
