"""Stand-ins for Slack and Claude written by others, as a check on our own fakes; see install.sh."""

from tests.rigs.aimock import Aimock
from tests.rigs.emulate import Emulate
from tests.rigs.process import available

__all__ = ["Aimock", "Emulate", "available"]
