"""Instants are seconds since the epoch. Days are those of a time zone, which for an org is `org.timezone`."""

import math
from datetime import date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from tree.keys import closest, fold

Instant = float
DAY = 86_400.0
NEVER = math.inf
UTC = "UTC"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def start_of(day: date, zone: str = UTC) -> Instant:
    return datetime.combine(day, time(), ZoneInfo(zone)).timestamp()


def end_of(day: date, zone: str = UTC) -> Instant:
    """When something that lasts until this day ends. A day includes itself, and need not have 24 hours."""
    return start_of(day + timedelta(days=1), zone)


def date_of(instant: Instant, zone: str = UTC) -> date:
    return datetime.fromtimestamp(instant, ZoneInfo(zone)).date()


def day_of(instant: Instant, zone: str = UTC) -> str:
    return date_of(instant, zone).isoformat()


def minute_of(instant: Instant, zone: str = UTC) -> str:
    return datetime.fromtimestamp(instant, ZoneInfo(zone)).strftime("%Y-%m-%d %H:%M %Z")


def last_day(ends: Instant, zone: str) -> date:
    """The last day on which something that ends at this instant still holds."""
    return date_of(ends - 0.001, zone)


def start_text(starts: Instant, zone: str) -> str:
    """What to put after "from": the day, with the time only if it is not the start of that day."""
    return day_of(starts, zone) if _is_midnight(starts, zone) else minute_of(starts, zone)


def end_text(ends: Instant, zone: str) -> str:
    """What to put after "until": the last day, or the time if it is not the end of a day."""
    return last_day(ends, zone).isoformat() if _is_midnight(ends, zone) else minute_of(ends, zone)


def start_stamp(starts: Instant, zone: str) -> str:
    """Like `start_text`, for a file that has to read back as the same instant."""
    return day_of(starts, zone) if _is_midnight(starts, zone) else _stamp(starts, zone)


def end_stamp(ends: Instant, zone: str) -> str:
    """Like `end_text`, for a file that has to read back as the same instant."""
    return last_day(ends, zone).isoformat() if _is_midnight(ends, zone) else _stamp(ends, zone)


def zone_named(name: str) -> str:
    """The zone's name as it is spelt officially. Abbreviations such as EST are refused: they ignore summer time."""
    if fold(name) == fold(UTC):
        return UTC
    zones = _zones()
    wanted = fold(name).replace(" ", "_")
    if wanted in zones:
        return zones[wanted]
    cities = {key.rpartition("/")[2]: zone for key, zone in zones.items()}
    is_offset = any(map(str.isdigit, wanted))  # the names nearest to UTC+2 are hours away from it
    near = closest(wanted.rpartition("/")[2], cities) if len(wanted) > 4 and not is_offset else None
    hint = f"did you mean {cities[near]}" if near else "write one such as America/Chicago or Europe/Paris"
    raise ValueError(f'"{name[:80]}" is not a time zone; {hint}')


@cache
def _zones() -> dict[str, str]:
    """Listing them opens every zone's file."""
    return {fold(zone): zone for zone in sorted(available_timezones()) if "/" in zone}


def _is_midnight(instant: Instant, zone: str) -> bool:
    return instant == start_of(date_of(instant, zone), zone)


def _stamp(instant: Instant, zone: str) -> str:
    return datetime.fromtimestamp(instant, ZoneInfo(zone)).isoformat()
