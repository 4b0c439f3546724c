"""The tour's steps, read from sample/tour.yaml."""

import yaml
from pydantic import BaseModel, ConfigDict

from bot.demo.firm import SAMPLE


class Step(BaseModel):
    """It only sets the scene. The visitor then sends `say`, or presses the button labelled `press`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str
    explain: str
    person: str
    channel: str  # an id, or `direct`, or `home`
    say: str = ""
    press: str = ""
    fill: dict[str, str] = {}  # a task type's fields, for the form that the step opens


def steps() -> list[Step]:
    return [Step(**step) for step in yaml.safe_load(SAMPLE.with_name("tour.yaml").read_bytes())]
