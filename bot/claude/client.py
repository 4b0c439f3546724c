"""One streamed call to the Messages API, with every way it can fail turned into one exception."""

import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import anthropic
import httpx2
from pydantic_core import from_json, to_json

from bot.claude.batched_reads import let_gather
from bot.claude.json_output import json_in, with_schema_in_words
from bot.claude.providers import envelope, sdk_for, sign_in_errors
from bot.claude.rejections import NO_KEY, Rejection, is_spent, rejection_of
from bot.json_object import Json
from bot.metrics import count_call
from bot.prices import priced
from bot.settings import Settings, secret
from storage.answers import Call, Usage
from tree.service_accounts import CLAUDE, Identity

WEB_SEARCH_USD = 0.01
# A long reply is read in batches, since waking for each few words costs more than all else that is done with them.
# That takes the aiohttp transport, whose one read gives all that has arrived. The default gives one event.
EAGER_READS, BATCH_SECONDS = 20, 0.1
FULL_READ_BYTES = 8_192
_REQUEST_IDS = ("request-id", "x-amzn-requestid", "apim-request-id")
# Errors in a stream that another attempt would meet again, with the status that they have outside one.
_NOT_RETRYABLE = {
    "invalid_request_error": 400,
    "validationException": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
}
_BUSY = "Claude is overloaded right now."
_LOST = "The connection to Claude broke before the answer was complete."


class CallFailed(Exception):
    """A failed call. Its text is for the asker, so it never quotes the API, which could say anything."""

    def __init__(
        self,
        text: str,
        kind: str,
        retryable: bool = False,
        wait: float = 0.0,
        rejection: Rejection | None = None,
    ) -> None:
        super().__init__(text)
        self.kind, self.retryable, self.wait, self.rejection = kind, retryable, wait, rejection


@dataclass
class ModelReply:
    """A reply, filled in as events arrive, so that a call that breaks off still shows what it cost."""

    model: str
    account: Identity | None = None
    content: list[Json] = field(default_factory=list)
    stop: str = ""
    container: str = ""
    streamed: int = 0  # characters, for a call that breaks off before it says what it used
    usage: Json = field(default_factory=dict)
    schemaless: bool = False  # its output format was refused, and asking in words worked

    @property
    def text(self) -> str:
        return "".join(block["text"] for block in self.content if block["type"] == "text")

    @property
    def sources(self) -> dict[str, str]:
        cited = (one for block in self.content for one in block.get("citations") or ())
        return {one["url"]: one.get("title") or "" for one in cited if "url" in one}

    def charge(self, outcome: str, share: float = 1.0) -> Call:
        """`share` is the part of the list price that is due."""
        given = self.usage
        long_lived = given.get("cache_creation", {}).get("ephemeral_1h_input_tokens") or 0
        usage = Usage(
            input=given.get("input_tokens", 0),
            cache_read=given.get("cache_read_input_tokens", 0),
            cache_write_5m=given.get("cache_creation_input_tokens", 0) - long_lived,
            cache_write_1h=long_lived,
            output=max(given.get("output_tokens", 0), 0 if self.stop else self.streamed // 4),
            thinking=given.get("output_tokens_details", {}).get("thinking_tokens") or 0,
        )
        now = time.time()
        usage = priced(usage, self.model, now, self.account) if given else usage
        if usage.usd and share != 1:
            usage = replace(usage, usd=usage.usd * share)
        if usage.usd is not None and (
            searches := given.get("server_tool_use", {}).get("web_search_requests")
        ):
            usage = replace(usage, usd=usage.usd + searches * WEB_SEARCH_USD)
        return count_call(Call(now, self.model, outcome, usage))


class Client:
    private_prompts = True  # false for doctor, whose prompts are its own fixed text

    def __init__(self, identity: Identity, secret: str) -> None:
        self.sdk, self.identity, self.secret = sdk_for(identity, secret), identity, secret
        self.provider = identity.provider
        # Whole, or the SDK would join it for each call.
        self._address = str(self.sdk.base_url).removesuffix("/") + "/v1/messages"

    async def stream(self, body: Json, turn: ModelReply, on_text: Callable[[str], None]) -> None:
        """Streams one reply. Where an output format is refused, it asks for the same in words."""
        try:
            await self._stream(body, turn, on_text)
        except CallFailed as failure:
            refused = failure.rejection and failure.rejection.cause.name == "schema"
            if not (refused and "format" in body.get("output_config", ())):
                raise
            await self._stream(with_schema_in_words(body), turn, on_text)
            turn.content, turn.schemaless = [{"type": "text", "text": json_in(turn.text)}], True

    async def _stream(self, body: Json, turn: ModelReply, on_text: Callable[[str], None]) -> None:
        parts: dict[int, list[str]] = {}
        try:
            async with aclosing(
                self._events(_with_explicit_marker(body) if self.provider else body)
            ) as batches:
                async for events in batches:
                    for event in events:
                        if event["type"] == "error":
                            raise self._failure(body, 200, event, {})
                        _apply_event(turn, event, parts, on_text)
        except anthropic.APIStatusError as error:
            raise self._failure(body, error.status_code, error.body, error.response.headers) from None
        except (anthropic.APIConnectionError, httpx2.HTTPError, ValueError):
            raise CallFailed(_LOST, "connection", retryable=True) from None  # its text could quote a header
        except sign_in_errors(self.identity) as error:
            status = 503 if getattr(error, "retryable", False) or "Transport" in type(error).__name__ else 401
            raise self._failure(body, status, {"message": "Google gave no token for this key."}, {}) from None
        if not turn.stop:
            raise CallFailed(_LOST, "ended_early", retryable=True)

    async def _events(self, body: Json) -> AsyncGenerator[list[Json], None]:
        """Yields batches of events, raw where possible, since the SDK's checks and models are most of its CPU."""
        if self.provider == "bedrock":  # its events come in Amazon's own framing
            extra = envelope(body["model"])
            async with await self.sdk.messages.create(stream=True, extra_body=extra, **body) as stream:
                async for event in stream:
                    yield [event.to_dict()]
            return
        async with self._response_to(body) as response:
            rest, reads = b"", 0
            async for chunk in response.aiter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                yield [from_json(line[5:]) for line in lines if line.startswith(b"data:")]
                reads += 1
                # Only a trickle waits. A full read has more behind it, and so has the end of a block.
                if reads > EAGER_READS and len(chunk) < FULL_READ_BYTES and b"_stop" not in chunk:
                    await let_gather(response, BATCH_SECONDS)

    @asynccontextmanager
    async def _response_to(self, body: Json) -> AsyncIterator[httpx2.Response]:
        """A cloud's client must rewrite the body. Anthropic's own gets bytes, so that it does not copy each part."""
        if self.provider:
            async with self.sdk.messages.with_streaming_response.create(stream=True, **body) as wrapped:
                yield wrapped.http_response
            return
        content = to_json(body | {"stream": True})
        response = await self.sdk.post(self._address, cast_to=httpx2.Response, content=content, stream=True)
        async with aclosing(response):
            yield response

    def _failure(self, body: Json, status: int, reply: object, headers: Mapping[str, str]) -> CallFailed:
        """Turns an API error into a `CallFailed`. `status` is 200 for an error in mid-stream."""
        code, message, request_id = _read_error(reply, headers)
        if status == 200:
            status = _NOT_RETRYABLE.get(code, 529)
        kind = _kind(code or status)
        if (status in (408, 409, 429) or status >= 500) and not is_spent(code):
            wait = headers.get("retry-after", "")
            text = "The firm's Claude account is at its rate limit right now." if status == 429 else _BUSY
            return CallFailed(text, kind, True, float(wait) if wait.replace(".", "", 1).isdigit() else 0)
        if not self.private_prompts:
            body = body | {"system": [], "messages": []}
        rejection = rejection_of(status, code, message, request_id, body, self.secret)
        if self.identity.home:
            rejection = rejection._replace(cause=rejection.cause.of_a_node())
        return CallFailed(rejection.cause.text, kind, rejection=rejection)

    async def close(self) -> None:
        await self.sdk.close()


class Clients:
    """One client for each account. `default` is the key from the environment, if there is one."""

    def __init__(self, default: Client | None) -> None:
        self.default = default
        self._own: dict[tuple[Identity, str], Client] = {}

    def of(self, account: tuple[Identity, str] | None) -> Client:
        if account is None:
            if self.default is None:
                text = "No Claude key is set for this project. An admin can run `loadpath credential set`."
                raise CallFailed(text, "account", rejection=Rejection(NO_KEY, "", ""))
            return self.default
        if account not in self._own:
            self._own[account] = Client(*account)
        return self._own[account]

    async def close(self) -> None:
        for client in filter(None, (self.default, *self._own.values())):
            await client.close()


def default_client(settings: Settings) -> Client | None:
    if not settings.anthropic_api_key:
        return None
    options = (("workspace", settings.anthropic_workspace_id),)
    identity = Identity(CLAUDE, "", "the default key", "", settings.anthropic_base_url, options=options)
    return Client(identity, secret(settings.anthropic_api_key))


def _with_explicit_marker(body: Json) -> Json:
    """Moves the cache breakpoint onto the last block, since the clouds are not known to take an automatic one."""
    if "cache_control" not in body:
        return body
    *earlier, last = body["messages"]
    content = [*last["content"][:-1], last["content"][-1] | {"cache_control": body["cache_control"]}]
    rest = {name: value for name, value in body.items() if name != "cache_control"}
    return rest | {"messages": [*earlier, last | {"content": content}]}


_DELTAS = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}


def _apply_event(
    turn: ModelReply, event: Json, parts: dict[int, list[str]], on_text: Callable[[str], None]
) -> None:
    match event["type"]:
        case "content_block_delta":
            delta = event["delta"]
            if name := _DELTAS.get(delta["type"]):
                parts[event["index"]].append(delta[name])
                turn.streamed += len(delta[name])
                if name == "text":
                    on_text(delta[name])
            elif delta["type"] == "signature_delta":
                turn.content[-1]["signature"] = delta["signature"]
            elif delta["type"] == "citations_delta":
                turn.content[-1]["citations"] = [
                    *(turn.content[-1].get("citations") or ()),
                    delta["citation"],
                ]
        case "content_block_start":
            turn.content.append(event["content_block"])
            parts[event["index"]] = []
        case "content_block_stop":
            _complete(turn.content[-1], "".join(parts.pop(event["index"])))
        case "message_start":
            turn.usage = _without_nulls(event["message"]["usage"])
            turn.container = (event["message"].get("container") or {}).get("id", "")
        case "message_delta":
            turn.usage |= _without_nulls(event.get("usage") or {})
            turn.stop = event["delta"].get("stop_reason") or ""
            turn.container = (event["delta"].get("container") or {}).get("id", turn.container)
            for rest in parts.values():  # a block that was cut short may never be closed
                _complete(turn.content[-1], "".join(rest))
            parts.clear()


def _complete(block: Json, streamed: str) -> None:
    if block["type"] in ("text", "thinking"):
        block[block["type"]] += streamed
    elif streamed:
        with suppress(ValueError):  # cut off by max_tokens; the tool is then never run
            block["input"] = from_json(streamed)


def _without_nulls(usage: dict[str, Any]) -> Json:
    return {name: value for name, value in usage.items() if value is not None}


def _kind(said: object) -> str:
    """Returns an error's code if it looks like one. It is logged, and a gateway could put even the key in it."""
    return str(said) if re.fullmatch(r"[a-z_]{1,60}|[a-zA-Z]{1,30}Exception|[0-9]{3}", str(said)) else "error"


def _read_error(reply: object, headers: Mapping[str, str]) -> tuple[str, str, str]:
    """Returns the code, the text and the request id. Each cloud wraps an error in a way of its own."""
    outer = reply[0] if isinstance(reply, list) and reply else reply
    outer = outer if isinstance(outer, dict) else {}
    error = outer["error"] if isinstance(outer.get("error"), dict) else outer
    details = error["details"] if isinstance(error.get("details"), dict) else {}
    ids = (*(headers.get(name) for name in _REQUEST_IDS), outer.get("request_id"))
    return (
        str(details.get("error_code") or error.get("type") or ""),
        str(error.get("message") or error.get("Message") or ""),
        str(next(filter(None, ids), "")),
    )
