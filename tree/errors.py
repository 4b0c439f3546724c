"""The two ways in which a request can fail through no fault of the program."""


class Refused(Exception):
    """A request that is turned down. `cause` says what and why, and `remedy` what to do next."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause
        self.remedy = remedy


class BadUsage(Refused):
    """The input is not a well-formed command."""


class NoAccess(Refused):
    """Refused for want of a grant on `key`, which the person can ask for."""

    def __init__(self, cause: str, remedy: str, key: str, role: str = "member") -> None:
        super().__init__(cause, remedy)
        self.key = key
        self.role = role
