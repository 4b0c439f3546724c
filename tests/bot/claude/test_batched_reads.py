"""While a long reply's words gather, its socket stays quiet. Afterwards it is as it was."""

import asyncio
import socket
import sys

import pytest

from bot.claude import batched_reads, client
from bot.claude.client import Client, ModelReply
from tests.fakes.claude import FakeClaude, Say
from tree.service_accounts import CLAUDE, Identity

WORDS = [f"word{number} " for number in range(60)]
BODY = {"model": "claude-sonnet-5-6", "max_tokens": 500, "messages": [{"role": "user", "content": "Go on."}]}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is asked")
async def test_the_socket_is_found_through_the_sdk_and_is_quiet_only_during_a_wait(monkeypatch):
    marks = []

    async def watched(response, seconds):
        if marks:
            return
        connection = batched_reads._socket_of(response)
        await batched_reads.let_gather(response, 0.01)
        during = connection.getsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT)
        await asyncio.sleep(0.02)
        marks.append((during, connection.getsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT)))

    monkeypatch.setattr(client, "let_gather", watched)
    monkeypatch.setattr(client, "EAGER_READS", 0)
    async with FakeClaude() as claude:
        claude.default, env = Say(WORDS, delay=0.002), claude.env()
        asking = Client(Identity(CLAUDE, "", "test", "", env["ANTHROPIC_BASE_URL"]), env["ANTHROPIC_API_KEY"])
        reply = ModelReply(BODY["model"])
        await asking.stream(BODY, reply, lambda _: None)
        await asking.close()
    assert reply.text == "".join(WORDS)
    assert marks == [(batched_reads.WAKING_BYTES, 1)]
