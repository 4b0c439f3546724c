"""Files: those that people attach, and the three steps of an upload."""

import json
import mimetypes
from dataclasses import dataclass

from aiohttp import web

from tests.fakes.slack import chat
from tests.fakes.slack.errors import Refused, require


@dataclass
class File:
    id: str
    name: str
    size: int
    url: str
    data: bytes | None = None
    title: str = ""
    shared: bool = False

    def wire(self):
        kind = mimetypes.guess_type(self.name)[0] or "application/octet-stream"
        named = {"id": self.id, "name": self.name, "title": self.title or self.name}
        return named | {"size": self.size, "mimetype": kind, "url_private": self.url}


def add(slack, name, size, data=None):
    id = slack.next_id("F")
    slack.files[id] = File(id, name, size, f"{slack.url}/files-pri/{id}", data)
    return slack.files[id]


def info(slack, args):
    if args["file"] not in slack.files:
        raise Refused("file_not_found")
    return {"file": slack.files[args["file"]].wire()}


def upload_url(slack, args):
    require(
        args["length"].isdigit() and int(args["length"]), "invalid_arguments", "length is a count of bytes"
    )
    file = add(slack, args["filename"], int(args["length"]))
    return {"upload_url": f"{slack.url}/upload/{file.id}", "file_id": file.id}


def complete(slack, args):
    require(args["channel_id"][0] in "CGD", "invalid_arguments", "channel_id is a conversation, not a user")
    channel, files = chat.writable(slack, {"channel": args["channel_id"]}), []
    for entry in json.loads(args["files"]):
        file = slack.files.get(entry["id"])
        require(file and file.data is not None and not file.shared, "file_not_found", "upload it, and once")
        file.title, file.shared = entry.get("title", ""), True
        files.append(file.wire())
    chat.publish(slack, slack.draft(channel, chat.thread_of(channel, args), files=files), unfurls=False)
    return {"files": files}


async def receive(slack, request):
    file, data = slack.files[request.match_info["id"]], await request.read()
    if len(data) != file.size:
        slack.violations.append(f"upload: {len(data)} bytes were sent, and {file.size} declared")
    file.data = data
    return web.Response(text=f"OK - {len(data)}")


async def send(slack, request):
    """Without the right, the answer is a sign-in page with status 200."""
    allowed = (
        request.headers.get("Authorization") == f"Bearer {slack.bot_token}" and "files:read" in slack.scopes
    )
    if not allowed:
        return web.Response(text="<html>Sign in</html>", content_type="text/html")
    if file := slack.files.get(request.match_info["id"]):
        return web.Response(body=file.data, content_type=file.wire()["mimetype"])
    raise web.HTTPNotFound
