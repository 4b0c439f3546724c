"""The named steps in which a document is signed."""

from dataclasses import dataclass
from typing import Literal

Signer = Literal["reviewer", "lead"]
MAX_STEPS = 6
MAX_NAME = 40


@dataclass(frozen=True, slots=True)
class Step:
    name: str
    by: Signer = "reviewer"
    when: str = ""  # a test of the document's values; with none, the step is always taken

    def __str__(self) -> str:
        return f"{self.name} by {self.by}" + (f" if {self.when}" if self.when else "")


@dataclass(frozen=True, slots=True)
class Ruling:
    """Whether one document takes a step that has a test."""

    step: str
    needed: bool
    why: str


ONLY_STEP = Step("")  # of a plain answer, and of a task type that names no steps
