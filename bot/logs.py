"""Log lines: one JSON object each, with the id of the request, and never anyone's words or secrets."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str] = ContextVar("request_id", default="")

_OURS = ("bot.", "storage.")


class Formatter(logging.Formatter):
    """A library's message, like any exception's, can quote a payload or a header. So each gives only its place."""

    def __init__(self, for_a_person: bool = False) -> None:
        super().__init__()
        self.for_a_person = for_a_person

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.startswith(_OURS)
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage()
            if ours
            else f"From {record.module}.{record.funcName}:{record.lineno}",
            "request": request_id.get(),
            "traceback": _places(record.exc_info[1]) if record.exc_info else "",
        }
        if self.for_a_person:
            return " ".join(
                filter(None, (line["at"][11:19], line["level"], line["request"], line["message"]))
            ) + (line["traceback"] and f"\n{line['traceback']}")
        return json.dumps({name: value for name, value in line.items() if value})


def _places(error: BaseException | None) -> str:
    if error is None:
        return ""
    frames = (
        f"  {frame.filename}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
    )
    inner = error.exceptions[:3] if isinstance(error, BaseExceptionGroup) else [error.__cause__]
    return "\n".join([*filter(None, map(_places, inner)), "Traceback:", *frames, type(error).__qualname__])


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(for_a_person=sys.stderr.isatty()))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("bot").setLevel(logging.INFO)
