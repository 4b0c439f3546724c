"""The yardstick: Bolt and the Anthropic SDK on their defaults, storing and checking nothing."""

import asyncio
import json
import sys
from pathlib import Path

from anthropic import AsyncAnthropic
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp


async def main(prompts):
    app, claude = AsyncApp(), AsyncAnthropic()

    @app.event("app_mention")
    async def answer(event, say):
        messages = [{"role": "user", "content": event["text"]}]
        async with claude.messages.stream(**prompts[event["channel"]], messages=messages) as stream:
            text = await stream.get_final_text()
        await say(text, thread_ts=event["ts"])

    print("Ready", flush=True)
    await AsyncSocketModeHandler(app).start_async()


if __name__ == "__main__":
    asyncio.run(main(json.loads(Path(sys.argv[1]).read_text())))
