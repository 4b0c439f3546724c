"""The app manifest, and the link that creates a Slack app from it."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml

PATH = "/slack/events"


def manifest(public_url: str = "") -> dict[str, Any]:
    """Returns the manifest. With a public address the app uses signed HTTP in place of Socket Mode."""
    packaged = Path(__file__).with_name("manifest.yml")  # where a wheel has it
    source = packaged if packaged.exists() else Path(__file__).parents[2] / "manifest.yml"
    app: dict[str, Any] = yaml.load(source.read_bytes(), yaml.CSafeLoader)
    if public_url:
        url, settings = public_url.rstrip("/").removesuffix(PATH) + PATH, app["settings"]
        settings["socket_mode_enabled"] = False
        settings["event_subscriptions"]["request_url"] = settings["interactivity"]["request_url"] = url
        settings["interactivity"]["message_menu_options_url"] = url
        app["features"]["slash_commands"][0]["url"] = url
    return app


def creation_link(public_url: str = "") -> str:
    compact = json.dumps(manifest(public_url), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"
