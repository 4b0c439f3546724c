"""The yardsticks: bots on Bolt and the Anthropic SDK that store and check nothing.

The usual one leaves the SDKs on their defaults. The tuned one has every saving that we know of, Loadpath's too.
Both show a slow answer's progress as often as Loadpath does, and read PDFs with its library, in their own process.
"""

import asyncio
import gc
import json
import sys
from contextlib import aclosing
from decimal import Decimal
from pathlib import Path

import aiohttp
import httpx2
import pypdfium2
import uvloop
from anthropic import AsyncAnthropic, DefaultAioHttpClient
from pydantic_core import from_json, to_json
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from bot.claude.batched_reads import let_gather

EDIT_SECONDS = 2.0
EAGER_READS, BATCH_SECONDS = 20, 0.1
TOOLS = [
    {
        "name": name,
        "description": description,
        "input_schema": {"type": "object", "properties": properties, "required": list(properties)},
    }
    for name, description, properties in (
        (
            "files_read",
            "Reads a file from a page on.",
            {"path": {"type": "string"}, "page": {"type": "integer"}},
        ),
        ("calculate", "Divides one number by another.", {"expression": {"type": "string"}}),
    )
]


class Usual:
    def __init__(self, prompts, session):
        self.prompts, self.session, self.claude = prompts, session, AsyncAnthropic()
        self.app = self.make_app()

    def make_app(self):
        return AsyncApp()

    async def answer(self, event, client):
        channel, thread = event["channel"], event.get("thread_ts")
        body, files = dict(self.prompts[channel]), {}
        body["messages"] = [{"role": "user", "content": event["text"]}]
        if thread or event.get("files"):
            replies = await client.conversations_replies(channel=channel, ts=thread) if thread else None
            said = replies["messages"] if replies else [event]
            body |= {"tools": TOOLS, "messages": [await self.turn(one, files) for one in said]}
        pieces, posted = [], []

        async def show(text):
            if posted:
                await client.chat_update(channel=channel, ts=posted[0], markdown_text=text)
            else:
                sent = await client.chat_postMessage(
                    channel=channel, thread_ts=thread or event["ts"], text=text
                )
                posted.append(sent["ts"])

        work = asyncio.create_task(self.loop(body, files, pieces))
        while (await asyncio.wait([work], timeout=EDIT_SECONDS))[1]:
            await show("".join(pieces[:-1]) or "Working on it")
        work.result()
        await show("".join(pieces))

    async def turn(self, message, files):
        texts = [message["text"]]
        for file in message.get("files", ()):
            pages = files[f"attached/{file['name']}"] = await self.pages(file)
            texts += pages
        return {"role": "assistant" if message.get("bot_id") else "user", "content": "\n\n".join(texts)}

    async def pages(self, file):
        token = {"Authorization": f"Bearer {self.app.client.token}"}
        async with self.session.get(file["url_private_download"], headers=token) as response:
            document = pypdfium2.PdfDocument(await response.read())
        return [page.get_textpage().get_text_range() for page in document]

    async def loop(self, body, files, pieces):
        while True:
            content = await self.call(body, pieces)
            results = [
                {"type": "tool_result", "tool_use_id": block["id"], "content": use(files, **block["input"])}
                for block in content
                if block["type"] == "tool_use"
            ]
            if not results:
                return
            body["messages"] += [
                {"role": "assistant", "content": content},
                {"role": "user", "content": results},
            ]

    async def call(self, body, pieces):
        async with self.claude.messages.stream(**body) as stream:
            async for text in stream.text_stream:
                pieces.append(text)
            message = await stream.get_final_message()
        return [block.to_dict() for block in message.content] if message.stop_reason == "tool_use" else []


class Tuned(Usual):
    """It keeps its connections and each file's text, skips the SDK's models, and reads a stream in batches."""

    def __init__(self, prompts, session):
        super().__init__(prompts, session)
        self.kept, self.claude = {}, AsyncAnthropic(http_client=DefaultAioHttpClient())

    def make_app(self):
        usual = AsyncApp().client
        return AsyncApp(client=AsyncWebClient(usual.token, usual.base_url, session=self.session))

    async def pages(self, file):
        if file["id"] not in self.kept:
            self.kept[file["id"]] = await super().pages(file)
        return self.kept[file["id"]]

    async def call(self, body, pieces):
        content, inputs, rest, reads = [], {}, b"", 0
        sent = to_json(body | {"stream": True})
        response = await self.claude.post("/v1/messages", cast_to=httpx2.Response, content=sent, stream=True)
        async with aclosing(response):
            async for chunk in response.aiter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                for event in (from_json(line[5:]) for line in lines if line.startswith(b"data:")):
                    delta = event.get("delta", {})
                    if "content_block" in event:
                        content.append(event["content_block"])
                    elif "text" in delta:
                        pieces.append(delta["text"])
                        content[-1]["text"] += delta["text"]
                    elif "signature" in delta:
                        content[-1]["signature"] = delta["signature"]
                    elif "partial_json" in delta:
                        inputs[event["index"]] = inputs.get(event["index"], "") + delta["partial_json"]
                reads += 1
                if reads > EAGER_READS and b"_stop" not in chunk:
                    await let_gather(response, BATCH_SECONDS)
        for index, text in inputs.items():
            content[index]["input"] = from_json(text)
        return content


def use(files, path="", page=1, expression=""):
    if path:
        return "\n\n".join(files[path][page - 1 :])
    top, bottom = map(Decimal, expression.split("/"))
    return str(top / bottom)


async def main(kind, prompts):
    async with aiohttp.ClientSession() as session:
        bot = {"usual": Usual, "tuned": Tuned}[kind](prompts, session)
        bot.app.event("app_mention")(bot.answer)
        if kind == "tuned":
            gc.freeze()
        print("Ready", flush=True)
        await AsyncSocketModeHandler(bot.app).start_async()


if __name__ == "__main__":
    run = uvloop.run if sys.argv[1] == "tuned" else asyncio.run
    run(main(sys.argv[1], json.loads(Path(sys.argv[2]).read_text())))
