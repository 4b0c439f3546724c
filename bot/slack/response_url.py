"""Replies at the address that comes with a command or a click, in plain text if Markdown is refused there."""

import time

import aiohttp

from bot.json_object import Json
from bot.slack import render
from storage import refused_features
from storage.writer import AsyncDatabase


class Responder:
    def __init__(self, session: aiohttp.ClientSession, db: AsyncDatabase, workspace: str) -> None:
        self.session, self.db = session, db
        self.feature = f"Markdown in private replies in {workspace}"

    async def send(self, url: str, page: render.Page, options: Json) -> None:
        if not page.markdown:
            await self._post(url, page, options)
        elif await self.db.read(lambda tx: refused_features.is_off(tx, self.feature, time.time())):
            await self._post(url, render.as_plain(page), options)
        else:
            await self.try_markdown(url, page, options)

    async def try_markdown(self, url: str, page: render.Page, options: Json) -> bool:
        """Sends the page, as plain text if need be. Returns False, and stores that, if Markdown was refused."""
        try:
            await self._post(url, page, options)
        except aiohttp.ClientResponseError:
            await self._post(url, render.as_plain(page), options)
            await self.db.write(lambda tx: refused_features.switch_off(tx, self.feature, time.time()))
            return False
        return True

    async def _post(self, url: str, page: render.Page, options: Json) -> None:
        payload = page.payload | {"response_type": "ephemeral"} | options
        async with self.session.post(url, json=payload, allow_redirects=False) as response:
            response.raise_for_status()
