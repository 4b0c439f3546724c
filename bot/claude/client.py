"""One streamed call to the Messages API, with every way it can fail turned into one exception."""

import re
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import anthropic
import httpx2
from pydantic_core import from_json

from bot.claude.providers import sdk_for
from bot.metrics import count_call
from bot.prices import priced
from bot.prompt import Json
from storage.answers import Call, Usage
from tree.accounts import CLAUDE, Identity
from tree.errors import Refused

WEB_SEARCH_USD = 0.01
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
    container: str = ""
    streamed: int = 0  # characters, for a call that breaks off before it says what it used
    usage: Json = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "".join(block["text"] for block in self.content if block["type"] == "text")

    @property
    def sources(self) -> dict[str, str]:
        cited = (one for block in self.content for one in block.get("citations") or ())
        return {one["url"]: one.get("title") or "" for one in cited if "url" in one}

    def charge(self, outcome: str) -> Call:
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
        usage = priced(usage, self.model, now) if given else usage
        if usage.usd is not None and (
            searches := given.get("server_tool_use", {}).get("web_search_requests")
        ):
            usage = replace(usage, usd=usage.usd + searches * WEB_SEARCH_USD)
        return count_call(Call(now, self.model, outcome, usage))


class Client:
    def __init__(self, identity: Identity, secret: str) -> None:
        self.sdk, self.provider, self.secret = sdk_for(identity, secret), identity.provider, secret

    async def stream(self, body: Json, turn: Turn, on_text: Callable[[str], None]) -> None:
        parts: dict[int, list[str]] = {}
        try:
            async with aclosing(
                self._events(_with_explicit_marker(body) if self.provider else body)
            ) as batches:
                async for events in batches:
                    for event in events:
                        _absorb(turn, event, parts, on_text)
        except anthropic.APIStatusError as error:
            raise _rejected(error) from None
        except (anthropic.APIConnectionError, httpx2.HTTPError, ValueError):
            raise CallFailed(_LOST, "connection", passing=True) from None  # its text could quote a header
        if not turn.stop:
            raise CallFailed(_LOST, "ended_early", passing=True)

    async def _events(self, body: Json) -> AsyncGenerator[list[Json], None]:
        """Raw where possible: checking the body and building models for the events is most of the SDK's CPU time."""
        given = {"model": body["model"], "max_tokens": body["max_tokens"], "messages": [], "extra_body": body}
        if self.provider == "bedrock":  # its events come in Amazon's own framing
            async with await self.sdk.messages.create(stream=True, **body) as stream:
                async for event in stream:
                    yield [event.to_dict()]
            return
        async with self.sdk.messages.with_streaming_response.create(
            stream=True, **(body if self.provider else given)
        ) as response:
            rest = b""
            async for chunk in response.iter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                yield [from_json(line[5:]) for line in lines if line.startswith(b"data:")]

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
                raise Refused(
                    "No Claude key is set for this project.", "An admin can run `loadpath credential set`."
                )
            return self.default
        if account not in self._own:
            self._own[account] = Client(*account)
        return self._own[account]

    async def close(self) -> None:
        for client in filter(None, (self.default, *self._own.values())):
            await client.close()


def default_client(key: str, base_url: str) -> Client:
    return Client(Identity(CLAUDE, "", "the default key", "", base_url), key)


def _with_explicit_marker(body: Json) -> Json:
    """The clouds are not known to take the automatic breakpoint."""
    if "cache_control" not in body:
        return body
    *earlier, last = body["messages"]
    content = [*last["content"][:-1], last["content"][-1] | {"cache_control": body["cache_control"]}]
    rest = {name: value for name, value in body.items() if name != "cache_control"}
    return rest | {"messages": [*earlier, last | {"content": content}]}


_DELTAS = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}


def _absorb(turn: Turn, event: Json, parts: dict[int, list[str]], on_text: Callable[[str], None]) -> None:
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
            turn.usage = _given(event["message"]["usage"])
            turn.container = (event["message"].get("container") or {}).get("id", "")
        case "message_delta":
            turn.usage |= _given(event.get("usage") or {})
            turn.stop = event["delta"].get("stop_reason") or ""
            turn.container = (event["delta"].get("container") or {}).get("id", turn.container)
            for rest in parts.values():  # a block that was cut short may never be closed
                _complete(turn.content[-1], "".join(rest))
            parts.clear()
        case "error":
            raise CallFailed(_BUSY, _kind(event["error"]["type"]), passing=True)


def _complete(block: Json, streamed: str) -> None:
    if block["type"] in ("text", "thinking"):
        block[block["type"]] += streamed
    elif streamed:
        with suppress(ValueError):  # cut off by max_tokens; the tool is then never run
            block["input"] = from_json(streamed)


def _given(usage: dict[str, Any]) -> Json:
    return {name: value for name, value in usage.items() if value is not None}


def _kind(said: object) -> str:
    """It is shown and logged, and a gateway could put anything in it, even the key."""
    return str(said) if re.fullmatch(r"[a-z_]{1,60}|[0-9]{3}", str(said)) else "error"


def _rejected(error: anthropic.APIStatusError) -> CallFailed:
    status, kind = error.status_code, _kind(error.error_code or error.type or error.status_code)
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
