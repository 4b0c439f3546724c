"""Reads the files that people attach, from Microsoft's own storage and nowhere else."""

import re
from urllib.parse import quote, unquote, urljoin

import aiohttp
from yarl import URL

from bot.chat.downloads import REDIRECTS, read_at_most
from bot.chat.platform import EXPIRED, ChatError
from bot.teams.activity import Activity
from bot.teams.addresses import Addresses, Place
from bot.teams.graph import NO_CONSENT, Graph, channel_path, segment
from storage.requests import Attachment

FILE_INFO = "application/vnd.microsoft.teams.file.download.info"
MAX_REDIRECTS = 3

_SHAREPOINT = re.compile(r"[\w\-]+\.(?:sharepoint\.(?:com|us|cn)|sharepoint-mil\.us|dps\.mil)")
_PASTED = re.compile(r"/v3/attachments/\w[\w\-]*/views/\w+")
_HOSTED = re.compile(r"messages/\d+(?:/replies/\d+)?/hostedContents/[\w=%\-]+/\$value")


def attached(activity: Activity) -> tuple[Attachment, ...]:
    """Lists the files that the message itself carries. In a channel that is pasted images at most."""
    found: list[Attachment] = []
    for each in activity.attachments or ():
        id = f"{activity.channel} {activity.id}-{len(found)}"
        if each.content_type == FILE_INFO and isinstance(each.content, dict):
            if stored := each.content.get("uniqueId"):  # the same for a file and the one that replaces it
                id = f"{activity.channel} {stored}"
            address = str(each.content.get("downloadUrl") or "")
            found.append(Attachment(id, each.name or "a file", address, editable=True))
        elif each.content_type.startswith("image/") and _PASTED.search(each.content_url or ""):
            found.append(Attachment(id, each.name or f"image-{len(found) + 1}.png", each.content_url or ""))
    return tuple(found)


class Files:
    def __init__(self, graph: Graph, addresses: Addresses) -> None:
        self.graph, self.web, self.addresses = graph, graph.web, addresses

    async def download(self, attachment: Attachment, most: int) -> bytes:
        place, scopes = self.addresses.place(attachment.id.partition(" ")[0]), self.web.cloud.sdk
        if _PASTED.fullmatch(attachment.address.removeprefix(place.service)) and attachment.address[0] != "/":
            return await self._read(attachment.address, most, scopes.bot_scope)
        if not place.team:
            return await self._read(self.checked(attachment.address), most)
        if _HOSTED.fullmatch(attachment.address):
            path = f"{channel_path(place)}/{attachment.address}"
        else:
            path = await self._in_folder(place, attachment.address)
        return await self._read(self.graph.root + path, most, scopes.graph_scope)

    def checked(self, address: str) -> str:
        """Refuses an address outside Microsoft's storage. One in a message could point even into this network."""
        try:
            url = URL(address)
            stored = url.scheme == "https" and url.port == 443 and _SHAREPOINT.fullmatch(url.host or "")
            if stored or url.origin() == URL(self.graph.root).origin():
                return address
        except ValueError:
            pass
        raise ChatError("it is not stored in SharePoint or OneDrive", retryable=False)

    async def _in_folder(self, place: Place, address: str) -> str:
        """Returns a file's path in Graph, if it is in the channel's own folder.

        The app can read every site, and anyone can attach a link to a file that they cannot open.
        """
        folder = await self.graph.get(f"{channel_path(place)}/filesFolder", f"files {place.id}")
        before, root, name = unquote(address).partition(f"{unquote(folder['webUrl'])}/")
        if before or not root or {"", ".", ".."} & set(re.split(r"[/\\]", name)):
            raise ChatError("it is not among this channel's own files", retryable=False)
        drive = segment(folder["parentReference"]["driveId"])
        return f"/drives/{drive}/items/{segment(folder['id'])}:/{quote(name)}:/content"

    async def _read(self, url: str, most: int, scope: str = "") -> bytes:
        """Downloads a file, following redirects. The token goes to the first address only."""
        headers = {"Authorization": f"Bearer {await self.web.token(scope)}"} if scope else {}
        try:
            for _ in range(MAX_REDIRECTS + 1):
                async with self.web.session.get(url, headers=headers, allow_redirects=False) as response:
                    if response.status not in REDIRECTS:
                        denied = NO_CONSENT if headers else "no access" if scope else EXPIRED
                        return await _content(response, most, denied)
                    url, headers = self.checked(urljoin(url, response.headers.get("Location", ""))), {}
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ChatError("no connection", retryable=True) from error
        raise ChatError("too many redirects", retryable=False)


async def _content(response: aiohttp.ClientResponse, most: int, denied: str) -> bytes:
    if response.status in (401, 403):
        raise ChatError(denied, retryable=False)
    if response.status != 200:
        raise ChatError(f"HTTP {response.status}", retryable=response.status == 429 or response.status >= 500)
    return await read_at_most(response, most)
