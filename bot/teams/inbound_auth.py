"""Checks that a request comes from the Bot Connector. No setting or environment variable turns this off."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jwt
from cachetools import FIFOCache
from microsoft_teams.apps.auth.token_validator import JWT_LEEWAY_SECONDS, JwtValidationOptions, TokenValidator

from bot.settings import is_protected
from bot.teams.http import Cloud

MAX_REMEMBERED = 256


class Untrusted(Exception):
    """The token proves nothing."""


class KeysUnavailable(Exception):
    """Microsoft's signing keys could not be fetched, so the token may yet be good."""


class _Vouched(NamedTuple):
    service: str
    expires: float


class Tokens:
    """Validates the Connector's tokens only. The SDK's server also takes Entra's, which name no service."""

    def __init__(self, cloud: Cloud) -> None:
        options = JwtValidationOptions([cloud.sdk.token_issuer], [cloud.app], cloud.keys)
        self._validator = TokenValidator(options)
        # The validator blocks while it fetches keys. It gets a thread and a loop that nothing else waits for.
        self._thread, self._loop = ThreadPoolExecutor(1, "teams-keys"), asyncio.new_event_loop()
        self._known = FIFOCache[str, _Vouched](MAX_REMEMBERED)
        logging.getLogger(TokenValidator.__module__).setLevel(logging.CRITICAL)  # the caller logs a refusal

    async def service_of(self, authorization: str) -> str:
        """Returns the service URL that the token vouches for. It is cached, since one token comes many times."""
        vouched = self._known.get(authorization)
        if vouched is None:
            if not authorization.startswith("Bearer "):
                raise Untrusted("no token")
            token = authorization.removeprefix("Bearer ")
            vouched = await asyncio.get_running_loop().run_in_executor(self._thread, self._validate, token)
            self._known[authorization] = vouched
        if time.time() >= vouched.expires:
            raise Untrusted("an expired token")
        return vouched.service

    def close(self) -> None:
        self._thread.submit(self._loop.close)
        self._thread.shutdown(wait=False)

    def _validate(self, token: str) -> _Vouched:
        try:
            claims = self._loop.run_until_complete(self._validator.validate_token(token))
        except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, OSError) as error:
            raise KeysUnavailable(str(error)) from None
        except (jwt.PyJWTError, ValueError) as error:
            raise Untrusted(type(error).__name__) from None
        service = claims.get("serviceurl")
        if "exp" not in claims or not isinstance(service, str) or not is_protected(service):
            raise Untrusted("a token with no end, or with no https service URL")
        return _Vouched(service.rstrip("/"), float(claims["exp"]) + JWT_LEEWAY_SECONDS)
