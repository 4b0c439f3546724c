"""Fetches attachments from Slack and uploads files to it. The token goes only to Slack's own file host."""

import json

import aiohttp
from yarl import URL

from bot.requests.chat import TOO_LARGE, ChatError
from bot.slack.api import Api, native
from storage.requests import Attachment

TIMEOUT = aiohttp.ClientTimeout(120)
CHUNK_BYTES = 1 << 16


class Files:
    def __init__(self, api: Api) -> None:
        self.api = api

    async def download(self, attachment: Attachment, most: int) -> bytes:
        address = attachment.address
        if not address:  # in a channel shared with another company, the event holds only the file's id
            address = (await self.api.read("files.info", file=attachment.id))["file"].get("url_private", "")
        url, headers = self._own(address), {"Authorization": f"Bearer {self.api.client.token}"}
        try:
            async with self.api.session.get(
                url, headers=headers, allow_redirects=False, timeout=TIMEOUT
            ) as response:
                # Slack answers a token that may not read the file with its sign-in page.
                signing_in = response.content_type == "text/html" and not attachment.name.lower().endswith(
                    ("htm", "html")
                )
                if response.status != 200 or signing_in:
                    raise ChatError(
                        "no access" if response.status < 500 else "Slack failed", response.status >= 500
                    )
                return await _body(response, most)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ChatError("no connection", passing=True) from error

    async def upload(self, channel: str, thread: str, name: str, data: bytes) -> None:
        slot = await self.api.call("files.getUploadURLExternal", filename=name, length=len(data))
        url = self._own(slot["upload_url"])
        try:
            async with self.api.session.post(
                url, data=data, allow_redirects=False, timeout=TIMEOUT
            ) as response:
                if response.status != 200:
                    raise ChatError(f"HTTP {response.status}", passing=True)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ChatError("no connection", passing=True) from error
        place = {"channel_id": native(channel)} | ({"thread_ts": thread} if thread else {})
        files = json.dumps([{"id": slot["file_id"], "title": name}])
        await self.api.call("files.completeUploadExternal", files=files, **place)

    def _own(self, address: str) -> URL:
        """files.slack.com for slack.com, and likewise for GovSlack. A file may also be a link to anywhere."""
        api = URL(self.api.client.base_url)
        try:
            url = URL(address)
            if (url.scheme, url.port) == (api.scheme, api.port) and url.host in (
                api.host,
                f"files.{api.host}",
            ):
                return url
        except ValueError:
            pass
        raise ChatError("it is not kept in Slack", passing=False)


async def _body(response: aiohttp.ClientResponse, most: int) -> bytes:
    if (response.content_length or 0) > most:
        raise ChatError(TOO_LARGE, passing=False)
    data = bytearray()
    async for chunk in response.content.iter_chunked(CHUNK_BYTES):
        data += chunk
        if len(data) > most:
            raise ChatError(TOO_LARGE, passing=False)
    return bytes(data)
