"""What a key, an account, a setting and the like must look like, for files and commands alike."""

import re
from datetime import date, datetime
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, StringConstraints, ValidationInfo, WithJsonSchema

from tree.keys import ACCOUNT, KEY, KEY_SHAPE, fold
from tree.policy import PATTERN
from tree.rules import MAX_DOCUMENT_LENGTH, MAX_RULE_LENGTH, RULE_ID
from tree.times import zone_named
from tree.tool_names import ToolNames

LAST_DAY = date(9999, 12, 29)  # people write 9999-12-31 for "never", and that day has no end in the calendar


def _shaped(pattern: re.Pattern[str], what: str, folded: bool = False) -> AfterValidator:
    def check(text: str) -> str:
        text = fold(text) if folded else text.strip()
        if not pattern.fullmatch(text):
            raise ValueError(f'"{text[:80]}" is not {what}')
        return text

    return AfterValidator(check)


def _iso_day(value: Any) -> Any:
    """Reads a date in the form 2027-03-31 only, since pydantic would read 20270301 as seconds since 1970."""
    if isinstance(value, str) and not re.fullmatch(r"\d{4}-\d\d-\d\d", value.strip()):
        raise ValueError(f'"{value[:80]}" is not a date in the form 2027-03-31')
    day = date.fromisoformat(value.strip()) if isinstance(value, str) else value
    if isinstance(day, date) and day.year < 1970:
        raise ValueError(f"{day} is before 1970")
    return min(day, LAST_DAY) if isinstance(day, date) else day


def _day_or_instant(value: Any) -> Any:
    """Reads a day or a full time. A day stays one, since its start depends on the org's time zone."""
    if isinstance(value, str) and "T" in value and (moment := datetime.fromisoformat(value)).tzinfo:
        return moment.timestamp()
    return _iso_day(value)


def _address(url: str) -> str:
    parts = urlsplit(url.strip())
    local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    if (
        not parts.hostname
        or parts.scheme not in (("http", "https") if local else ("https",))
        or parts.port == 0
    ):
        raise ValueError("an address starts with https://, or with http:// on this machine")
    if parts.username or parts.password or parts.query or parts.fragment or " " in parts.geturl():
        raise ValueError(
            "an address holds no user, password, query or space; a secret goes in `credential set`"
        )
    return parts.geturl()


def _straight(value: str) -> str:
    if value[0] in "“”‘’„" and value[-1] in "“”‘’":
        raise ValueError(f"{value[:80]} is in curly quotes, which would become part of it; use straight ones")
    return value


def _could_name_a_tool(pattern: str, info: ValidationInfo) -> str:
    """Checks a pattern against the tools' names, which whoever validates gives as the context."""
    if not isinstance(info.context, ToolNames):
        raise TypeError("A tool pattern is validated with the tools' names as its context.")
    return info.context.checked(pattern)


Key = Annotated[str, _shaped(KEY, f"a key: use {KEY_SHAPE}")]
RuleId = Annotated[str, _shaped(RULE_ID, "a rule id such as R-07")]
Account = Annotated[str, _shaped(ACCOUNT, "a chat id such as slack:U012AB3CD (an id, never a name)")]
Pattern = Annotated[
    str,
    _shaped(PATTERN, "a tool pattern such as files.read or web.*", folded=True),
    AfterValidator(_could_name_a_tool),
]
Model = Annotated[str, _shaped(re.compile(r"[\w.:/@\-]{1,200}"), "a model id such as claude-sonnet-5-6")]
SettingKey = Annotated[str, _shaped(KEY, "a setting's key such as units.density")]
SettingValue = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_straight)
]
Name = Annotated[
    str, _shaped(re.compile(r"[^\x00-\x1f]{1,200}"), "a name of one line and up to 200 characters")
]
RuleText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_RULE_LENGTH)]
Day = Annotated[date, BeforeValidator(_iso_day)]
DocumentText = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_DOCUMENT_LENGTH)
]
Moment = Annotated[float | date, BeforeValidator(_day_or_instant), WithJsonSchema({"type": "string"})]
Zone = Annotated[str, StringConstraints(max_length=100), AfterValidator(zone_named)]
Domain = Annotated[
    str,
    _shaped(re.compile(r"(?:[a-z0-9\-]{1,63}\.){1,8}[a-z]{2,63}"), "a domain such as astm.org", folded=True),
]
Address = Annotated[str, StringConstraints(max_length=500), AfterValidator(_address)]
