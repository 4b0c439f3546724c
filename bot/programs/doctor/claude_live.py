"""Tries on one Claude account each feature that answers rely on."""

import asyncio
import re
import secrets
import time
from base64 import b64encode
from collections.abc import Callable

from bot.claude import prose_check
from bot.claude.client import WEB_SEARCH_USD, ModelReply
from bot.json_object import Json
from bot.prices import priced
from bot.programs.doctor.claude import Account, Rejected
from bot.programs.doctor.findings import Finding, NotTried, tried
from bot.programs.doctor.samples import WORD, sample
from bot.tools.outside import SERVER_TOOLS
from bot.tools.policy_scope import PolicyScope
from storage import refused_features
from storage.answers import Usage
from tree.errors import Refused
from tree.policy import domains_of, tool_policy
from tree.prose_check import Comparison
from tree.rules import Rule

MAX_TOKENS = 4_000
MAX_STEPS = 4
# Above the 4,096 tokens that some models need before they cache anything.
CACHED_LINES = 450
CACHE_READS = 3
TYPICAL_USAGE = Usage(input=8_000, cache_write_1h=7_000, output=3_000)
TYPICAL_TOOL_USAGE = Usage(input=12_000, output=500)

NEXT_WORD = {
    "name": "next_word",
    "description": "Gives the word that comes after a word.",
    "input_schema": {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
}
READ_SCAN = {
    "name": "read_scan",
    "description": "Returns the scanned page.",
    "input_schema": {"type": "object", "properties": {}, "required": []},
}
LOOP_QUESTION = (
    "Work out how many primes lie between 100 and 150. Call next_word with that number, then call it again "
    "with the word that it gave you, and reply with only the last word."
)
TOOL_QUESTIONS = {
    "web.search": "Search the web once for {domain}, and say in five words what you found.",
    "web.fetch": "Fetch https://{domain}/ and say in five words what it is.",
    "code.execute": "Use the code execution tool to print 6 * 7, and reply with the output.",
}


def allowed_tools(account: Account) -> dict[str, list[str] | None]:
    """Finds the server tools that the policy allows somewhere on this account, with their domains there."""
    found: dict[str, list[str] | None] = {}
    for org, node, task in account.places:
        for tool in SERVER_TOOLS.keys() - found.keys():
            if not SERVER_TOOLS[tool].version_for(account.identity):
                if tool_policy(org, tool, node, task).verdict != "deny":
                    found[tool] = None
            elif PolicyScope(org, None, node, task, time.time()).possible(tool):
                found[tool] = domains_of(org, node, task)
    return dict(sorted(found.items()))


def estimate(account: Account) -> float | None:
    tools = [tool for tool in allowed_tools(account) if SERVER_TOOLS[tool].version_for(account.identity)]
    usage = sum((TYPICAL_TOOL_USAGE for _ in tools), TYPICAL_USAGE)
    usd = priced(usage, next(iter(account.models)), time.time(), account.identity).usd
    return usd + WEB_SEARCH_USD if usd is not None and "web.search" in tools else usd


async def try_claude(account: Account) -> list[Finding]:
    if not account.working_model:
        why = "Its first message failed."
        return [Finding("Claude features", why, of=account.home, skipped=True, shareable=True)]
    checks = {
        "Claude tool loop": _tool_loop(account),
        "Claude cache": _cache(account),
        "Claude prose check": _prose_check(account),
        "Claude PDF": _pdf(account),
    }
    for tool, domains in allowed_tools(account).items():
        checks[f"Claude {tool}"] = _server_tool(account, tool, domains)
    return await asyncio.gather(*(tried(name, work, of=account.home) for name, work in checks.items()))


def _body(account: Account, question: str, **more: object) -> Json:
    asked = [{"role": "user", "content": [{"type": "text", "text": question}]}]
    return {"model": account.working_model, "max_tokens": MAX_TOKENS, "messages": asked, **more}


async def _converse(
    account: Account, question: str, tool: Json, use: Callable[[], object]
) -> list[ModelReply]:
    """Runs a tool loop. It hands each turn back whole, thinking included, as an answer's loop does."""
    body = _body(account, question, tools=[tool], cache_control={"type": "ephemeral"})
    turns: list[ModelReply] = []
    while len(turns) < MAX_STEPS:
        turns.append(turn := await account.call(body))
        if turn.stop != "tool_use":
            break
        said = [block for block in turn.content if block["type"] != "text" or block["text"].strip()]
        results = [
            {"type": "tool_result", "tool_use_id": block["id"], "content": use(), "is_error": False}
            for block in said
            if block["type"] == "tool_use"
        ]
        body["messages"] += [{"role": "assistant", "content": said}, {"role": "user", "content": results}]
    return turns


async def _tool_loop(account: Account) -> str:
    words: list[str] = []

    def next_word() -> str:
        words.append(f"word{secrets.token_hex(3)}")
        return words[-1]

    turns = await _converse(account, LOOP_QUESTION, NEXT_WORD, next_word)
    if len(turns) < 3 or words[-1] not in turns[-1].text:
        raise _wrong(f"Claude did not finish a task of two tool calls ({turns[-1].stop}).")
    calls = [block for turn in turns[1:] for block in turn.content if block["type"] == "tool_use"]
    if not any(word in str(call["input"]) for call in calls for word in words):
        raise _wrong("Claude did not use the first call's result in the second.")
    if not any("thinking" in block["type"] for turn in turns[:-1] for block in turn.content):
        raise NotTried("Two tool calls worked, but the model did not think, so no thinking was handed back.")
    return "Two tool calls worked, with thinking handed back."


async def _cache(account: Account) -> str:
    """Tries the cache with both lifetimes and all four breakpoints, as the busiest prompt has."""
    filler = "".join(
        f"Line {number} of the test says nothing of interest.\n" for number in range(CACHED_LINES)
    )
    system = [
        {"type": "text", "text": filler, "cache_control": {"type": "ephemeral", "ttl": "1h"}},
        {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": "Be plain.", "cache_control": {"type": "ephemeral"}},
    ]
    body = _body(account, "Say hello.", system=system, cache_control={"type": "ephemeral"})
    await account.call(body)
    for _ in range(CACHE_READS):  # a global endpoint may send a repeat to another region
        if read := (await account.call(body)).usage.get("cache_read_input_tokens"):
            return f"A repeat read {read:,} tokens from the cache."
    raise Refused(
        "A repeated prompt was not read from the cache, so answers will cost several times more.",
        "If a gateway stands between, have it pass `cache_control` on.",
    )


async def _prose_check(account: Account) -> str:
    new = Rule("R-2", 1, "project", "Give every length in metres, and never in feet.")
    old = Rule("R-1", 1, "firm", "Give every length in feet, and never in metres.")
    comparison = Comparison((new,), (old,), "project", "project")
    turn = await account.call(prose_check.request_body(comparison, account.working_model))
    await _remember(account, refused_features.structured_replies(account.working_model), not turn.schemaless)
    if not prose_check.suspicions(comparison, turn.text):
        raise _wrong("Claude missed a plain contradiction.")
    if turn.schemaless:
        return "It found a contradiction. Structured replies are refused, so the bot asks for JSON in words."
    return "It found a contradiction."


async def _pdf(account: Account) -> str:
    source = {"type": "base64", "media_type": "application/pdf", "data": b64encode(sample("PDF")).decode()}
    result = [{"type": "text", "text": "The scan."}, {"type": "document", "source": source}]
    question = "Call read_scan, and reply with only the word on the page."
    turns = await _converse(account, question, READ_SCAN, lambda: result)
    if WORD not in re.findall(r"[A-Z]+", turns[-1].text.upper()):
        raise _wrong("Claude did not read the word on a scanned page.")
    return "It read a scanned page in a tool's result."


async def _server_tool(account: Account, tool: str, domains: list[str] | None) -> str:
    if not SERVER_TOOLS[tool].version_for(account.identity):
        raise NotTried("The policy allows it, but this cloud lacks it, so Claude is not offered it.")
    question = TOOL_QUESTIONS[tool].format(domain=domains[0] if domains else "example.com")
    try:
        turn = await account.call(
            _body(account, question, tools=[SERVER_TOOLS[tool].definition(account.identity, domains)])
        )
    except Rejected as rejected:
        if rejected.rejection.tools:
            await _remember(account, tool, works=False)
        raise
    await _remember(account, tool, works=True)
    results = [block["content"] for block in turn.content if block["type"].endswith("_tool_result")]
    if not results:
        raise NotTried("The account accepts it, but Claude did not use it.")
    errors = [result.get("error_code") for result in results if isinstance(result, dict)]
    if len(errors) == len(results) and all(errors):
        code = errors[0] if str(errors[0]).isidentifier() else "error"
        raise Refused(f"It ran, and failed ({code}).", "Check the policy's `domains`, and try again.")
    return "It ran."


async def _remember(account: Account, what: str, works: bool) -> None:
    if account.db and account.org:
        feature = refused_features.server_tool(what, account.org.key, account.identity)
        await account.db.write(lambda tx: refused_features.note(tx, feature, works, time.time()))


def _wrong(what: str) -> Refused:
    return Refused(what, "Try again. If it fails again, choose a larger model.")
