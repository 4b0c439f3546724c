"""The tour's topics, read from sample/tour.yaml."""

import time

import yaml
from pydantic import BaseModel, ConfigDict

from bot.demo.firm import SAMPLE
from tree.times import day_of


class Step(BaseModel):
    """One step, which only sets the scene. The visitor then sends `say`, or presses the button labelled `press`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str
    explain: str
    person: str
    channel: str  # an id, or `direct`, or `home`
    say: str = ""
    press: str = ""
    until: str  # a pattern: the step is done when a new message from the bot matches it
    fill: dict[str, str] = {}  # a task type's fields, for the form that the step opens


class Topic(BaseModel):
    """A few steps that need no other topic's."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str
    steps: list[Step]


def topics() -> list[Topic]:
    """Loads the topics with today's date, since a fixed one would one day be questioned as long ago."""
    text = SAMPLE.with_name("tour.yaml").read_text("utf-8").replace("TODAY", repr(day_of(time.time(), "UTC")))
    return [Topic(**topic) for topic in yaml.load(text, yaml.CSafeLoader)]
