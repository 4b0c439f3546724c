"""One streamed call to the Messages API, with every way it can fail turned into one exception."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import anthropic
import httpx2
from pydantic_core import from_json

from bot.prices import priced
from bot.prompt import Json
from storage.answers import Call, Usage

IDLE_SECONDS = 120
_SPENT = ("enforced_spend_limit_reached", "contract_spend_limit_reached")
_ADMIN = "An admin can find the cause with `loadpath doctor`."
_BUSY = "Claude is overloaded right now."
_LOST = "The connection to Claude broke before the answer was complete."


class CallFailed(Exception):
    """Its text is for the asker, so it never quotes the API: that could hold anything."""

    def __init__(self, text: str, kind: str, passing: bool = False, wait: float = 0.0) -> None:
        super().__init__(text)
        self.kind, self.passing, self.wait = kind, passing, wait


@dataclass
class Turn:
    """Filled in as events arrive, so that a call that breaks off still shows what it cost."""

    model: str
    content: list[Json] = field(default_factory=list)
    stop: str = ""
    usage: Json = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "".join(block["text"] for block in self.content if block["type"] == "text")

    def charge(self, outcome: str) -> Call:
        given = self.usage
        long_lived = given.get("cache_creation", {}).get("ephemeral_1h_input_tokens") or 0
        usage = Usage(
            input=given.get("input_tokens", 0),
            cache_read=given.get("cache_read_input_tokens", 0),
            cache_write_5m=given.get("cache_creation_input_tokens", 0) - long_lived,
            cache_write_1h=long_lived,
            output=given.get("output_tokens", 0),
            thinking=given.get("output_tokens_details", {}).get("thinking_tokens") or 0,
        )
        now = time.time()
        return Call(now, self.model, outcome, priced(usage, self.model, now) if given else usage)


class Client:
    def __init__(self, api_key: str, base_url: str) -> None:
        self.sdk = anthropic.AsyncAnthropic(
            api_key=api_key,
            base_url=base_url,
            max_retries=0,  # the SDK would obey a retry-after of any length, and cannot retry a stream
            timeout=httpx2.Timeout(IDLE_SECONDS, connect=10),
            http_client=anthropic.DefaultAioHttpClient(follow_redirects=False),
            open_telemetry=False,
        )

    async def stream(self, body: Json, turn: Turn, on_text: Callable[[str], None]) -> None:
        """Reads the events raw: building the SDK's models for them is most of its CPU time."""
        try:
            async with self.sdk.messages.with_streaming_response.create(stream=True, **body) as response:
                parts: dict[int, list[str]] = {}
                async for event in anthropic.AsyncStream.raw_events(response.http_response):
                    if event.data:
                        _absorb(turn, from_json(event.data), parts, on_text)
        except anthropic.APIStatusError as error:
            raise _rejected(error) from error
        except (anthropic.APIConnectionError, httpx2.HTTPError, ValueError) as error:
            raise CallFailed(_LOST, "connection", passing=True) from error
        if not turn.stop:
            raise CallFailed(_LOST, "ended_early", passing=True)

    async def close(self) -> None:
        await self.sdk.close()


_DELTAS = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}


def _absorb(turn: Turn, event: Json, parts: dict[int, list[str]], on_text: Callable[[str], None]) -> None:
    match event["type"]:
        case "content_block_delta":
            delta = event["delta"]
            if name := _DELTAS.get(delta["type"]):
                parts[event["index"]].append(delta[name])
                if name == "text":
                    on_text(delta[name])
            elif delta["type"] == "signature_delta":
                turn.content[-1]["signature"] = delta["signature"]
        case "content_block_start":
            turn.content.append(event["content_block"])
            parts[event["index"]] = []
        case "content_block_stop":
            _complete(turn.content[-1], "".join(parts.pop(event["index"])))
        case "message_start":
            turn.usage = _given(event["message"]["usage"])
        case "message_delta":
            turn.usage |= _given(event.get("usage") or {})
            turn.stop = event["delta"].get("stop_reason") or ""
            for rest in parts.values():  # a block that was cut short may never be closed
                _complete(turn.content[-1], "".join(rest))
            parts.clear()
        case "error":
            raise CallFailed(_BUSY, event["error"]["type"], passing=True)


def _complete(block: Json, streamed: str) -> None:
    if block["type"] in ("text", "thinking"):
        block[block["type"]] += streamed
    elif streamed:
        with suppress(ValueError):  # cut off by max_tokens; the tool is then never run
            block["input"] = from_json(streamed)


def _given(usage: dict[str, Any]) -> Json:
    return {name: value for name, value in usage.items() if value is not None}


def _rejected(error: anthropic.APIStatusError) -> CallFailed:
    status, kind = error.status_code, error.error_code or error.type or str(error.status_code)
    if error.error_code in _SPENT or status == 402:
        return CallFailed("The firm's Claude account has reached its spending limit. Tell an admin.", kind)
    if status in (408, 409, 429) or status >= 500:
        wait = error.response.headers.get("retry-after", "")
        text = "The firm's Claude account is at its rate limit right now." if status == 429 else _BUSY
        return CallFailed(
            text, kind, passing=True, wait=float(wait) if wait.replace(".", "", 1).isdigit() else 0
        )
    if status in (401, 403):
        return CallFailed(f"Claude did not accept the firm's key. {_ADMIN}", kind)
    if status == 404:
        return CallFailed(f"Claude does not know the model that is set for this project. {_ADMIN}", kind)
    if status == 413:
        return CallFailed("This thread is too large for Claude. Start a new one.", kind)
    return CallFailed(f"Claude rejected the request ({kind}). {_ADMIN}", kind)
