"""What downloading an attachment takes on any platform."""

import aiohttp

from bot.chat.platform import TOO_LARGE, ChatError

REDIRECTS = (301, 302, 303, 307, 308)


async def read_at_most(response: aiohttp.ClientResponse, most: int) -> bytes:
    """Reads the body, and fails with the code TOO_LARGE as soon as it is known to be over `most` bytes."""
    if (response.content_length or 0) > most:
        raise ChatError(TOO_LARGE, retryable=False)
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > most:
            raise ChatError(TOO_LARGE, retryable=False)
    return bytes(data)
