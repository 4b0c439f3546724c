"""The app package that an admin uploads to Teams: a manifest and two icons in a zip."""

import io
import json
import zipfile
from importlib.metadata import version
from typing import Any

from PIL import Image, ImageDraw

from bot.commands.catalogue import CATALOGUE

PATH = "/api/messages"
MANIFEST_VERSION = "1.29"  # the first with targeted messages
ACCENT = "#E8632B"
# A menu holds twelve. Every other command works as a mention all the same.
MENU = ("help", "home", "waiting", "rules", "tree", "bind", "rule propose", "request access", "link")
# A team's owner consents to these by adding the app, and for that team only.
CONSENTS = ("ChannelMessage.Read.Group", "ChannelMember.Read.Group", "TeamSettings.Read.Group")


def package(app: str, site: str) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        files.writestr("manifest.json", json.dumps(manifest(app, site), indent=2))
        files.writestr("color.png", _icon(192, ACCENT, 0.2))
        files.writestr("outline.png", _icon(32, "#FFFFFF00", 0))
    return archive.getvalue()


def manifest(app: str, site: str) -> dict[str, Any]:
    schema = (
        f"https://developer.microsoft.com/json-schemas/teams/v{MANIFEST_VERSION}/MicrosoftTeams.schema.json"
    )
    propose = {"id": "propose", "type": "action", "title": "Propose as a rule", "context": ["message"]}
    consents = [{"name": name, "type": "Application"} for name in CONSENTS]
    return {
        "$schema": schema,
        "manifestVersion": MANIFEST_VERSION,
        "version": _version(),
        "id": app,
        "name": {"short": "Loadpath", "full": "Loadpath"},
        "description": {
            "short": "Answers under your firm's rules, and shows which ones",
            "full": "Mention Loadpath in a project's channel, or chat with it. Claude answers under the rules "
            "that the project inherits, and each answer shows the rules behind it and can be reviewed.",
        },
        "developer": {"name": "Loadpath", "websiteUrl": site, "privacyUrl": site, "termsOfUseUrl": site},
        "icons": {"color": "color.png", "outline": "outline.png"},
        "accentColor": ACCENT,
        "supportsChannelFeatures": "tier1",
        "bots": [_bot(app)],
        "composeExtensions": [{"botId": app, "commands": [propose | {"fetchTask": True}]}],
        "validDomains": [],
        # Resource-specific consent needs a resource, though nothing reads it.
        "webApplicationInfo": {"id": app, "resource": f"api://botid-{app}"},
        "authorization": {"permissions": {"resourceSpecific": consents}},
    }


def _bot(app: str) -> dict[str, Any]:
    commands = [{"title": words, "description": CATALOGUE[words].help()[0][:128]} for words in MENU]
    return {
        "botId": app,
        "scopes": ["personal", "team", "groupChat"],
        "supportsFiles": True,
        "supportsTargetedMessages": True,
        "commandLists": [
            {"scopes": ["personal"], "commands": [c for c in commands if c["title"] != "bind"]},
            {"scopes": ["team", "groupChat"], "triggers": ["mention", "slash"], "commands": commands},
        ],
    }


def _version() -> str:
    """Returns the program's version with 1 added to its first number, since Teams refuses a leading 0."""
    major, minor, patch = version("loadpath").split(".")[:3]
    return f"{int(major) + 1}.{minor}.{patch}"


def _icon(side: int, background: str, margin: float) -> bytes:
    """Draws a path of three nodes in white, large and then scaled down for smooth edges."""
    large = 768
    unit = large * (1 - 2 * margin) / 24
    nodes = [
        (large * margin + x * unit, large * margin + y * unit) for x, y in ((6, 4.5), (6, 12), (18, 19.5))
    ]
    image = Image.new("RGBA", (large, large), background)
    pen = ImageDraw.Draw(image)
    pen.line([nodes[0], (nodes[0][0], nodes[2][1]), nodes[2]], "white", round(2.2 * unit), joint="curve")
    for node in nodes:
        pen.circle(node, 2.8 * unit, "white")
    png = io.BytesIO()
    image.resize((side, side), Image.Resampling.BOX).save(png, "PNG")
    return png.getvalue()
