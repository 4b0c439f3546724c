"""Answers Claude Code's hooks. Of a call it sends the tool's name and where it reaches, and never any content."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from .folders import Json, Roots, listing
from .mentions import mentioned

OWN_TOOLS = "mcp__plugin_loadpath_tree__"
STATE = "~/.loadpath-plugin"
START_THERE = "That reaches into the firm's job folders. Start Claude Code in the job's own folder."
TOO_MANY = "That folder holds too many files to check. Search a folder inside it, or use files_search."
BRACKETS = "In a pattern, [ and { are wildcards. If a folder's name has one, give that folder as `path`."
AT_SIGN = "An @ in your message names a file or folder. If you meant none, put a space after the @."
_WILDCARD = re.compile(r"[*?\[{]")
_LEAVES = re.compile(r"\.\.|[{,]([/\\~]|[A-Za-z]:)")


class Failed(Exception):
    """Loadpath gave no answer, so nothing may go ahead."""


class SignedOut(Failed):
    pass


class Hook:
    def __init__(self, url: str, roots: Roots, event: Json) -> None:
        self.url, self.roots, self.event = url, roots, event
        self.name, self.cwd = event["hook_event_name"], event["cwd"]
        # A session stays in the job where it started, wherever its shell has gone since.
        self.job = roots.place_of(os.environ.get("CLAUDE_PROJECT_DIR") or self.cwd) or roots.place_of(
            self.cwd
        )

    def reply(self, part: int) -> Json:
        try:
            if self.name == "PreToolUse":
                tool, given = self.event["tool_name"], self.event["tool_input"]
                verdict, reason = self._decide(tool, given)
                if verdict == "deny" and tool == "Glob" and re.search(r"[\[{].*[/\\]", given["pattern"]):
                    reason = f"{reason} {BRACKETS}"
                return self._permission(verdict, reason)
            return self._context(part)
        except SignedOut:
            if part:
                return {}
            from .sign_in import invitation

            return self._stop(invitation(self.url))
        except Failed as error:
            return self._stop(str(error))

    def _decide(self, tool: str, given: Json) -> tuple[str, str]:
        path = self._path(tool, given)
        target = self.roots.place_of(path) if path else None
        spans_jobs = bool(
            path and not target and _searches_below(tool, given) and self.roots.are_inside(path)
        )
        if spans_jobs or (target and not self.job):
            return "deny", START_THERE
        if not self.job:
            return "", ""
        if path and Path(os.path.realpath(path)).is_relative_to(os.path.realpath(os.path.expanduser(STATE))):
            return "deny", "That folder holds your sign-in to Loadpath."
        call: Json = {"job": self.job, "tool": tool, "target": target, "hosts": _hosts(tool, given)}
        if tool.startswith(OWN_TOOLS):
            call["project"] = str(given.get("project") or "")
        call["deep"] = _searches_below(tool, given)
        answer = self._ask("tool", call)
        if answer["verdict"] == "list":
            if (inside := listing(path, _searches_below(tool, given))) is None:
                return "deny", TOO_MANY
            answer = self._ask("tool", call | {"inside": inside})
        return answer["verdict"], answer["reason"]

    def _path(self, tool: str, given: Json) -> str:
        """The file or folder that one of Claude Code's own tools would reach."""
        if tool.startswith("mcp__"):
            return ""
        named = given.get("file_path") or given.get("notebook_path") or given.get("filePath")
        if tool in ("Glob", "Grep"):
            named = given.get("path") or "."
        path = os.path.join(self.cwd, os.path.expanduser(named.strip())) if named else ""
        if tool == "Glob":
            fixed, rest = _split(given["pattern"])
            path = (
                Path(path).anchor if _LEAVES.search(rest) else os.path.join(path, os.path.expanduser(fixed))
            )
        return path

    def _context(self, part: int) -> Json:
        for path in mentioned(self.event.get("prompt", ""), self.cwd) if part == 0 else ():
            if os.path.isdir(path):  # the names in it are attached
                verdict, reason = self._decide("Glob", {"path": path, "pattern": ""})
            else:
                verdict, reason = self._decide("Read", {"file_path": path})
            if verdict == "deny":
                return self._stop(f"{reason} {AT_SIGN}")
        if not self.job:
            return {}
        answer = self._ask("rules", {"job": self.job, "part": part, "has": self._rules_held(part)})
        if answer["refusal"]:
            return {} if part else self._stop(answer["refusal"])
        return self._specific(additionalContext=answer["text"]) if answer["text"] else {}

    def _rules_held(self, part: int) -> str:
        """The stamp of the rules that the conversation last got. With none, they are sent again."""
        transcript = Path(self.event.get("transcript_path") or "")
        if self.name != "UserPromptSubmit" or not transcript.is_file():
            return ""
        kept = transcript.read_bytes().rpartition(b'"subtype":"compact_boundary"')[2]
        stamps = re.findall(rb'"content":\["Loadpath rules (\w+), part %d of' % (part + 1), kept)
        return stamps[-1].decode() if stamps else ""

    def _ask(self, what: str, question: Json) -> Json:
        from .account import Account  # most of the start-up time, and not needed outside a job

        return Account(self.url).post(f"/mcp/hooks/{what}", question)

    def _stop(self, reason: str) -> Json:
        if self.name == "PreToolUse":
            return self._permission("deny", reason)
        if self.name == "UserPromptSubmit":
            return {"decision": "block", "reason": f"Loadpath: {reason}"}
        return self._specific(additionalContext=f"The project's rules are missing. Stop, and say: {reason}")

    def _permission(self, verdict: str, reason: str) -> Json:
        if not verdict:
            return {}
        return self._specific(permissionDecision=verdict, permissionDecisionReason=f"Loadpath: {reason}")

    def _specific(self, **output: str) -> Json:
        return {"hookSpecificOutput": {"hookEventName": self.name, **output}}


def _split(pattern: str) -> tuple[str, str]:
    """The folder that a pattern starts in, and the rest of it."""
    wildcard = _WILDCARD.search(pattern)
    fixed = os.path.dirname(pattern[: wildcard.start()]) if wildcard else pattern
    return fixed, pattern[len(fixed) :]


def _searches_below(tool: str, given: Json) -> bool:
    return tool == "Grep" or (tool == "Glob" and bool(_split(given["pattern"])[1]))


def _hosts(tool: str, given: Json) -> list[str]:
    if tool == "WebSearch":
        return list(given.get("allowed_domains") or ())
    if tool == "WebFetch":  # a browser takes a backslash for a slash
        return [urlsplit(given["url"].replace("\\", "/")).hostname or ""]
    return []
