"""Instants are seconds since the epoch; dates are days in UTC."""

import math
from datetime import UTC, date, datetime

Instant = float
DAY = 86_400.0
NEVER = math.inf


def start_of(day: date) -> Instant:
    return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()


def day_of(instant: Instant) -> str:
    return datetime.fromtimestamp(instant, UTC).date().isoformat()


def minute_of(instant: Instant) -> str:
    return datetime.fromtimestamp(instant, UTC).strftime("%Y-%m-%d %H:%M UTC")


def stamp_of(instant: Instant) -> str:
    """A date, with the time only where it is not the start of that day."""
    return day_of(instant) if instant % DAY == 0 else datetime.fromtimestamp(instant, UTC).isoformat()
