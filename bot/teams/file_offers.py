"""Hands people files. Teams lets a bot do so only in a personal chat, and only once the person agrees."""

import time
from base64 import b64decode, b64encode
from contextlib import suppress

from microsoft_teams.api.activities.message import MessageActivityInput

from bot.json_object import Json
from bot.messages import Message
from bot.runtime.exit import Exit
from bot.teams import render
from bot.teams.activity import Activity
from bot.teams.files import Files
from bot.teams.posting import Posting, Spot
from bot.teams.render import Page
from storage import file_offers
from storage.file_offers import FileOffer
from storage.ids import new_id
from tree.readers import Envelope, Withheld
from tree.times import DAY

KEPT_DAYS = 7
VERB = "file"
LAPSED = f"That file is no longer on offer: I keep one for {KEPT_DAYS} days."
SHUT = "I can no longer hand out that file from there. If you still have access, press Download on its card."


class Offers:
    def __init__(self, posting: Posting, files: Files) -> None:
        self.posting, self.files, self.db = posting, files, posting.addresses.db

    async def make(self, spot: Spot, name: str, data: bytes, id: str, envelope: Envelope) -> None:
        if await self.db.read(lambda tx: file_offers.is_announced(tx, id, time.time())):
            return
        offer = FileOffer(spot.place.id, name, b64encode(data).decode(), envelope)
        ends = time.time() + KEPT_DAYS * DAY
        await self.db.write(lambda tx: file_offers.put(tx, id, offer, ends))
        await self._announce(spot, name, len(data), id)
        await self.db.write(lambda tx: file_offers.mark_announced(tx, id, ends))

    async def _announce(self, spot: Spot, name: str, size: int, id: str) -> None:
        if spot.place.direct:
            card = {"sizeInBytes": size, "acceptContext": {"id": id}, "declineContext": {"id": id}}
            await self._send(
                spot, "consent", {"name": name, "content": card | {"description": "From Loadpath"}}
            )
            return
        [page] = render.pages(Message(text=name[:200], note="I send files in a personal chat."))
        action = {"type": "Action.Execute", "title": "Send it to me", "verb": VERB, "data": {"id": id}}
        await self.posting.post(
            spot, Page([*page.body, {"type": "ActionSet", "actions": [action]}], page.summary)
        )

    async def pass_on(self, activity: Activity, id: object, exit: Exit) -> None:
        chat = await self.posting.chat_with(activity.account)
        if offer := await self._find(activity, id, chat, exit):
            await self.make(chat, offer.name, b64decode(offer.data), new_id("N"), offer.envelope)

    async def decided(self, activity: Activity, decision: Json, exit: Exit) -> None:
        spot, upload = self.posting.spot(activity.channel), decision.get("uploadInfo") or {}
        if decision.get("action") != "accept":
            return
        if offer := await self._find(activity, (decision.get("context") or {}).get("id"), spot, exit):
            data = b64decode(offer.data)
            whole = {"Content-Range": f"bytes 0-{len(data) - 1}/{len(data)}"}
            await self.files.web.fetch("PUT", self.files.checked(str(upload.get("uploadUrl"))), data, whole)
            about = {name: upload.get(name) for name in ("uniqueId", "fileType")}
            where = {"name": upload.get("name"), "contentUrl": upload.get("contentUrl")}
            await self._send(spot, "info", where | {"content": about})

    async def _find(self, activity: Activity, id: object, chat: Spot, exit: Exit) -> FileOffer | None:
        """Returns the offer, or tells the person why not. Its readers are checked again, as it leaves only now."""
        offer = await self.db.read(lambda tx: file_offers.get(tx, id, time.time()))
        text = LAPSED
        if offer and offer.channel == activity.channel:
            with suppress(Withheld):
                audience = await exit.check(offer.envelope)
                if not (audience and audience.private) or activity.account in audience.members:
                    return offer
            text = SHUT
        await self.posting.post(chat, render.pages(Message(text=text))[0])
        return None

    async def _send(self, spot: Spot, kind: str, card: Json) -> None:
        attachment = card | {"contentType": f"application/vnd.microsoft.teams.card.file.{kind}"}
        await self.posting.send(spot, MessageActivityInput.model_validate({"attachments": [attachment]}))
