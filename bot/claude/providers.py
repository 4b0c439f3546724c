"""The SDK's own client for each place that serves Claude. Each gets one explicit credential and address."""

import json
import os
import re
from importlib.util import find_spec
from typing import Any

import anthropic
import httpx2

from bot.certificates import trusted
from tree.errors import Refused
from tree.service_accounts import Identity

IDLE_SECONDS = 120
GOOGLE_TOKEN_URL = "https://oauth2.googleapis.com/token"
GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
# No argument turns these off: the SDK would send them to every account's address, or mix them with its key.
_AMBIENT = ("ANTHROPIC_CUSTOM_HEADERS", "AWS_BEARER_TOKEN_BEDROCK")

Sdk = anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex


def sdk_for(identity: Identity, secret: str) -> Sdk:
    for name in _AMBIENT:
        os.environ.pop(name, None)
    options = dict(identity.options)
    try:
        match identity.provider:
            case "bedrock":
                import botocore  # noqa: F401 - its streams cannot be read without it

                return anthropic.AsyncAnthropicBedrock(
                    aws_region=options["region"], **_aws(secret), **_common(identity)
                )
            case "vertex":
                place: dict[str, Any] = {"region": options["region"], "project_id": options["project"]}
                return anthropic.AsyncAnthropicVertex(**place, **_google(secret), **_common(identity))
            case "foundry":
                foundry: Sdk = anthropic.AsyncAnthropicFoundry(api_key=secret, **_common(identity))
                return foundry
        headers = {"anthropic-workspace-id": options["workspace"]} if options.get("workspace") else {}
        return anthropic.AsyncAnthropic(api_key=secret, default_headers=headers, **_common(identity))
    except ImportError:
        raise Refused(f"The extra `{identity.provider}` is not installed.", "Tell the operator.") from None
    except (KeyError, ValueError, TypeError):
        raise Refused(
            f"The secret of the account {identity.label} is not usable.", "A lead can set it again."
        ) from None


def envelope(model: str) -> dict[str, str]:
    """Returns Bedrock's extra fields for a model. Those up to 4.6 refuse the API version that the SDK names."""
    older = re.search(r"claude-(3|[a-z]+-4(?!-[7-9]\b))", model)
    return {"anthropic_version": "bedrock-2023-05-31"} if older else {}


def sign_in_errors(identity: Identity) -> tuple[type[Exception], ...]:
    """Returns the errors that the SDK lets through when a service account is given no token."""
    if identity.provider != "vertex" or not find_spec("google") or not find_spec("google.auth"):
        return ()
    from google.auth.exceptions import GoogleAuthError

    return (GoogleAuthError,)


def _common(identity: Identity) -> dict[str, Any]:
    return {
        "base_url": identity.origin,
        "max_retries": 0,  # the SDK would obey a retry-after of any length, and cannot retry a stream
        "timeout": httpx2.Timeout(IDLE_SECONDS, connect=10),
        "http_client": anthropic.DefaultAioHttpClient(follow_redirects=False, verify=trusted()),
        "open_telemetry": False,
    }


def _aws(secret: str) -> dict[str, Any]:
    if not secret.startswith("{"):
        return {"api_key": secret}
    keys = json.loads(secret)
    given = {
        "aws_access_key": keys["key"],
        "aws_secret_key": keys["secret"],
        "aws_session_token": keys.get("token"),
    }
    if not (keys["key"] and keys["secret"]):  # the SDK would fall back to the machine's own role
        raise ValueError
    return given


def _google(secret: str) -> dict[str, Any]:
    if not secret.startswith("{"):
        return {"access_token": secret}
    from google.oauth2.service_account import Credentials

    info = json.loads(secret) | {"token_uri": GOOGLE_TOKEN_URL}  # a secret never says where it goes
    return {"credentials": Credentials.from_service_account_info(info, scopes=[GOOGLE_SCOPE])}  # type: ignore[no-untyped-call]
