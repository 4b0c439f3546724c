"""A request as a sequence of blocks: their sizes, cache breakpoints and thinking signatures."""

import json
from hashlib import sha256
from typing import NamedTuple

from tests.fakes.claude.errors import require, require_keys
from tests.fakes.claude.rules import blocks_of

BREAKPOINTS = 4
ATTACHMENT_TOKENS = 1500
RUNS = ("tool_use", "tool_result")


class Position(NamedTuple):
    key: bytes
    tokens: int
    step: int


def count_tokens(text):
    return -(-len(text) // 4)


class Prompt:
    """Each position's key and token count cover the whole prefix that ends there."""

    def __init__(self, body):
        self.positions, self.breakpoints = [], []
        self.tokens = 0
        config = body.get("output_config", {})
        self._cached = sha256(repr((body["model"], config.get("effort"), body.get("thinking"))).encode())
        self._bound = sha256()
        self._last_thought, self._last_kind, self._step = "first", None, 0
        self._paused = False
        for index, tool in enumerate(body.get("tools", ())):
            self._add(f"tools.{index}", "tools", tool)
        self._cached.update(repr((body.get("speed"), config.get("format"))).encode())
        for index, block in enumerate(blocks_of(body.get("system") or [])):
            self._add(f"system.{index}", "instructions", block)
        self._cached.update(repr(body.get("tool_choice")).encode())
        for number, message in enumerate(body["messages"]):
            self._paused &= message["role"] == "assistant"
            for index, block in enumerate(blocks_of(message["content"])):
                self._add(f"messages.{number}.content.{index}", message["role"], block)
        self.prefilled = body["messages"][-1]["role"] == "assistant" and not self._paused
        self._mark("cache_control", body.get("cache_control"))

    def sign(self, id, paused):
        """The signature of a thinking block that follows this prompt."""
        claims = f"{id}.{self._last_thought}.{self._bound.hexdigest()[:24]}.{int(paused)}"
        return f"{claims}.{_seal(claims)}"

    def _add(self, path, role, block):
        markers = []
        bare = _without_markers(block, markers)
        kind = bare.get("type")
        # A tool's schema is shown to the model as written, so there the order of keys matters.
        encoded = json.dumps([role, bare], sort_keys=role != "tools")
        self._cached.update(encoded.encode())
        if kind == "thinking":
            self._verify(path, bare)
        else:
            self._bound.update(encoded.encode())
        self.tokens += _size(bare)
        self._step += not (kind in RUNS and kind == self._last_kind)
        self._last_kind = kind
        self.positions.append(Position(self._cached.digest(), self.tokens, self._step))
        for marker in markers:
            self._mark(f"{path}.cache_control", marker)

    def _verify(self, path, block):
        claims, _, seal = block["signature"].rpartition(".")
        require(seal == _seal(claims) and not block["thinking"], path, "invalid signature in thinking block")
        id, after, prefix, paused = claims.split(".")
        unchanged = prefix == self._bound.hexdigest()[:24]
        require(
            unchanged, path, "the system prompt, tools or messages before this thinking block have changed"
        )
        require(self._last_thought in ("first", after), path, "a thinking block before this one was skipped")
        self._last_thought, self._paused = id, paused == "1"

    def _mark(self, path, marker):
        if marker is None:
            return
        require_keys(marker, path, "type", "ttl")
        ttl = marker.get("ttl", "5m")
        require(
            marker["type"] == "ephemeral" and ttl in ("5m", "1h"), path, "must be ephemeral, for 5m or 1h"
        )
        require(
            len(self.breakpoints) < BREAKPOINTS, path, f"at most {BREAKPOINTS} cache breakpoints are allowed"
        )
        in_order = ttl == "5m" or all(earlier == "1h" for _, earlier in self.breakpoints)
        require(in_order, path, "a 1h breakpoint must not come after a 5m one")
        self.breakpoints.append((len(self.positions) - 1, ttl))


def _seal(claims):
    return sha256(b"thinking:" + claims.encode()).hexdigest()[:16]


def _without_markers(block, markers):
    bare = {key: block[key] for key in sorted(block) if key != "cache_control" and block[key] is not None}
    if bare.get("type") == "tool_result" and bare.get("content"):
        bare["content"] = [_without_markers(inner, markers) for inner in blocks_of(bare["content"])]
    markers.append(block.get("cache_control"))
    return bare


def _size(block):
    match block.get("type"):
        case "text":
            return count_tokens(block["text"])
        case "thinking":
            return 1
        case "tool_result":
            return 1 + sum(map(_size, block.get("content") or ()))
        case "image" | "document" if block["source"].get("type") not in ("text", "content"):
            return ATTACHMENT_TOKENS
    return count_tokens(json.dumps(block, ensure_ascii=False))
