"""What the server says to the plugin's two questions, and what it logs of them."""

from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from bot.commands.access.break_glass_log import MARK
from bot.json_object import Json
from bot.plugin.context import MAX_PARTS, RulesInParts
from bot.plugin.decisions import Call, decide_call, look_at_target
from bot.plugin.places import Place, Text
from bot.plugin.share import Look
from tree import access
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.outside_apps import rules_leave
from tree.people import Actor
from tree.times import Instant

NO_PROJECT = (
    "This folder is not in a project that you can work in. Start Claude Code in a job's own folder. "
    "If it was renamed, start again under its new name, once that has synced. Otherwise ask its lead for "
    "access, or to run `scan`."
)


class RulesWanted(BaseModel):
    job: Place
    part: Annotated[int, Field(ge=0, lt=MAX_PARTS)]
    has: Text = ""  # the stamp of the rules that the conversation holds


class Answer(NamedTuple):
    reply: Json
    node: str = ""  # under which it is logged
    logged: Json | None = None
    looks: tuple[Look, ...] = ()  # it stands only if the share is in order at these


def answer_call(org: Org, actor: Actor, call: Call, now: Instant, on_share: str = "") -> Answer:
    """`on_share` is the refusal that the `looks` of an earlier answer gave."""
    project = call.job.project(org)
    try:
        verdict, reason = decide_call(org, actor, _admitted(org, actor, project, now, on_share), call, now)
    except Refused as refusal:
        verdict, reason = "deny", str(refusal)
    if verdict == "list":  # nothing is decided yet
        return Answer({"verdict": verdict, "reason": reason})
    logged = {"tool": call.tool, "decision": verdict or "left to the client", "reason": reason}
    answer = _answer(org, actor, project, now, {"verdict": verdict, "reason": reason}, logged)
    if project is None or verdict == "deny":
        return answer
    job, target = Look(call.job.inside(org, project), NO_PROJECT), look_at_target(org, project, call)
    if target and target.parts[: len(job.parts)] == job.parts:  # the way there leads through it
        return answer._replace(looks=(target,))
    return answer._replace(looks=(job, target) if target else (job,))


def answer_rules(org: Org, actor: Actor, wanted: RulesWanted, now: Instant, on_share: str = "") -> Answer:
    """Each part is asked for by a hook of its own, and the first speaks for all."""
    project, is_first = wanted.job.project(org), wanted.part == 0
    try:
        project = _admitted(org, actor, project, now, on_share)
        rules = RulesInParts.of(org, project, now)
    except Refused as refusal:
        denied = {"tool": "rules", "decision": "deny", "reason": str(refusal)} if is_first else None
        return _answer(org, actor, project, now, {"refusal": str(refusal), "text": ""}, denied)
    looks = (Look(wanted.job.inside(org, project), NO_PROJECT),)
    if wanted.has == rules.stamp or wanted.part >= len(rules.parts):
        if is_first:
            return Answer({"refusal": "", "text": rules.reminder}, project.key, looks=looks)
        return Answer({"refusal": "", "text": ""})
    logged = {"tool": "rules", "decision": "allow", "part": wanted.part + 1, "versions": rules.versions}
    reply = {"refusal": "", "text": rules.text(wanted.part)}
    return _answer(org, actor, project, now, reply, logged)._replace(looks=looks)


def _admitted(org: Org, actor: Actor, project: Node | None, now: Instant, on_share: str) -> Node:
    """The project, if the person may work in it. One that they cannot see is refused like a folder of nobody's."""
    if project is None or not access.decide(org, actor, "rules", project, now):
        raise Refused(NO_PROJECT)
    access.require(org, actor, "ask", project, now)
    if not (leave := rules_leave(org, project)):
        raise Refused(leave.reason)
    if on_share:
        raise Refused(on_share)
    return project


def _answer(
    org: Org, actor: Actor, project: Node | None, now: Instant, reply: Json, logged: Json | None
) -> Answer:
    grant = access.decide(org, actor, "ask", project, now).grant if project else None
    if logged and grant and grant.break_glass:
        logged = logged | MARK
    return Answer(reply, (project or org.root).key, logged)
