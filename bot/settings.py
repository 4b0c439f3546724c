"""Configuration: the environment, over the settings file in LOADPATH_HOME."""

import os
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from tree.errors import BadUsage

FILE_NAME = "settings.env"


class Settings(BaseModel):
    model_config = ConfigDict(alias_generator=str.upper, frozen=True, str_strip_whitespace=True)

    loadpath_home: Path
    loadpath_org: str = ""
    loadpath_database_url: SecretStr | None = None
    loadpath_keys: SecretStr | None = None
    loadpath_host: str = "127.0.0.1"
    loadpath_port: int = Field(3000, ge=0, le=65_535)
    loadpath_model: str = "claude-sonnet-5-6"
    slack_bot_token: SecretStr | None = None
    slack_app_token: SecretStr | None = None
    slack_signing_secret: SecretStr | None = None
    slack_api_url: str = Field("https://slack.com/api/", pattern=r"^https?://\S+/api/?$")
    anthropic_api_key: SecretStr | None = None
    anthropic_base_url: str = Field("https://api.anthropic.com", pattern=r"^https?://\S+$")

    @classmethod
    def load(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        home = Path(environment.get("LOADPATH_HOME") or "~/.loadpath").expanduser()
        stored = dotenv_values(home / FILE_NAME, interpolate=False, encoding="utf-8-sig")
        values = {
            name: text.strip()
            for name, text in (*stored.items(), *environment.items())
            if text and text.strip()
        }
        try:
            return cls.model_validate(values | {"LOADPATH_HOME": home})
        except ValidationError as invalid:
            error = invalid.errors()[0]
            raise BadUsage(f"{error['loc'][0]} is not valid: {error['msg'].lower()}.") from None

    def missing(self) -> list[str]:
        """What `serve` cannot start without."""
        needed = {
            "SLACK_BOT_TOKEN": self.slack_bot_token,
            "SLACK_APP_TOKEN (or SLACK_SIGNING_SECRET)": self.slack_app_token or self.slack_signing_secret,
            "ANTHROPIC_API_KEY": self.anthropic_api_key,
        }
        return [name for name, value in needed.items() if not value]


def secret(value: SecretStr | None) -> str:
    return value.get_secret_value() if value else ""
