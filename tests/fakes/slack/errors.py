"""The two ways in which Slack says no."""


class Refused(Exception):
    """A well-formed request that the state of the workspace does not allow."""

    def __init__(self, code, detail="", **extra):
        super().__init__(f"{code} ({detail})" if detail else code)
        self.body = {"ok": False, "error": code, **extra}
        if detail:
            self.body["response_metadata"] = {"messages": [f"[ERROR] {detail}"]}


class Malformed(Refused):
    """A request that no workspace would accept: a bug in the bot, kept as a violation."""


def require(condition, code, detail):
    if not condition:
        raise Malformed(code, detail)
