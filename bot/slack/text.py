"""Slack's markup for what people type, turned back into what they meant."""

import re

_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_ENTITY = re.compile(r"&(lt|gt|amp);")
_CHARACTERS = {"lt": "<", "gt": ">", "amp": "&"}


def plain(text: str, bot_user: str) -> str:
    """The mention that only addresses the bot goes; one in mid-sentence stays as its name."""
    addressed = rf"<@{bot_user}(?:\|[^<>]*)?>"
    text = re.sub(rf"\A\s*{addressed}[\s,:]*|{addressed}\s*\Z", "", text)
    text = _MARKUP.sub(lambda match: _meant(match[1], match[2], bot_user), text)
    return _ENTITY.sub(lambda match: _CHARACTERS[match[1]], text).strip()


def _meant(target: str, label: str | None, bot_user: str) -> str:
    if target.startswith("@"):
        return "@Loadpath" if target[1:] == bot_user else f"@slack:{target[1:]}"
    if target.startswith("#"):
        return f"@channel:slack:{target[1:]}"
    if target.startswith("!subteam^"):
        return f"@group:slack:{target.partition('^')[2]}"
    if target.startswith("!"):
        return label or f"@{target[1:]}"
    # Slack links whatever looks like an address, such as `files.read`.
    if label and target not in (
        label,
        f"http://{label}",
        f"https://{label}",
        f"mailto:{label}",
        f"tel:{label}",
    ):
        return f"{label} ({target})"
    return label or target
