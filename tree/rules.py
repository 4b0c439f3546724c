"""Rules, their typed settings, and the exceptions that lift them."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import count

from tree.keys import fold
from tree.times import Instant
from tree.units import with_mega_spelt

RULE_ID = re.compile(r"[A-Za-z][A-Za-z0-9._\-]{0,99}(?<![.\-])")
MAX_RULE_LENGTH = 20_000
MAX_DOCUMENT_LENGTH = 1_000_000

# Plain decimals only: 0301 and 26E301 are job numbers, and must not equal 301 or 2.6e302.
NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)")


@lru_cache(maxsize=65_536)
def meaning(value: str) -> str | Decimal:
    text = fold(with_mega_spelt(value))
    return Decimal(text) if NUMBER.fullmatch(text) else text


@dataclass(frozen=True, slots=True)
class Setting:
    """A rule's exact value, which checks read. `key` is stored folded; `value` is kept as it was written."""

    key: str
    value: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", fold(self.key))

    def __str__(self) -> str:
        return f"{self.key}={self.value}"

    def differs(self, other: "Setting") -> bool:
        return self.key == other.key and meaning(self.value) != meaning(other.value)


@dataclass(frozen=True, slots=True)
class Rule:
    """One immutable version of a rule. With a `title` it is a reference document."""

    name: str
    version: int
    home: str
    text: str
    setting: Setting | None = None
    enforced: bool = False
    overrides: tuple[str, ...] = ()
    effective: Instant = 0.0
    retired: bool = False
    title: str = ""
    author: str = ""
    approver: str = ""
    approved: Instant = 0.0
    checked: str = "exact"  # which kinds of conflict check this version had
    break_glass: bool = False
    source: str = ""  # the file and line, or the clause, that it was imported from
    follows: int = 0  # the version that it was made from, where that is not the one before it
    replaced_by: str = ""  # the rule that a retirement makes way for. Without one it is unconditional

    @property
    def id(self) -> str:
        return f"{self.name} v{self.version}"

    @property
    def starts(self) -> Instant:
        """The date that it waits for, or 0. One that applied on approval does not depend on the clock."""
        return self.effective if self.effective > self.approved else 0.0

    @property
    def wording(self) -> tuple[object, ...]:
        """What it says and where, whatever its dates."""
        return self.home, self.title, self.text, self.setting, self.enforced, set(self.overrides)

    def clashes(self, other: "Rule") -> bool:
        if self.setting and other.setting and self.setting.differs(other.setting):
            return True
        return other.name in self.overrides or self.name in other.overrides


@dataclass(frozen=True, slots=True)
class Exemption:
    """An exception: lifts `rule` for `home` and all below it, or holds it at the `pinned` version.

    With `asked_by`, `rule` is a tool, and what is lifted is the `ask` in the policies of those nodes.
    """

    id: str
    rule: str
    home: str
    ends: Instant
    reason: str = ""
    pinned: Rule | None = None
    requester: str = ""
    approver: str = ""
    starts: Instant = 0.0  # with the scheduled rule that it makes room for
    ended: bool = False  # by hand, at `ends`; it stays ended if the clock is then put back
    asked_by: tuple[str, ...] = ()

    def over(self, now: Instant) -> bool:
        return self.ended or self.ends <= now

    def live(self, now: Instant) -> bool:
        return self.starts <= now and not self.over(now)


def fresh_names(series: str, taken: Iterable[str]) -> Iterator[str]:
    """R-08, R-09 and so on, after the highest number taken."""
    return (f"{series}-{number:02}" for number in count(_highest(series, taken) + 1))


def highest_names(taken: Collection[str]) -> tuple[str, ...]:
    """All that `fresh_names` needs to know of these ids of rules, documents and exceptions."""
    return tuple(f"{series}-{_highest(series, taken):02}" for series in "RDX")


def _highest(series: str, taken: Iterable[str]) -> int:
    numbered = re.compile(rf"{series}-([0-9]+)", re.IGNORECASE)
    return max((int(match[1]) for name in taken if (match := numbered.fullmatch(name))), default=0)
