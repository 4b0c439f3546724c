"""Tells Claude what a new colleague would need: the day, the place, its folder, and what cannot be done there.

It opens the thread, after everything that projects share. It holds nothing that changes from turn to turn, such
as the time or a file's size, since that would cost the thread its cache entry.
"""

from collections.abc import Sequence

from bot.tags import tagged
from bot.tools import catalogue
from bot.tools.files import ListFiles
from bot.tools.outside import SERVER_TOOLS
from bot.tools.policy_scope import PolicyScope
from tree.access import held
from tree.account_lookup import reachable
from tree.nodes import Node
from tree.org import Org
from tree.people import ROLES
from tree.times import Instant, date_of

# What each family of tools does.
ABILITIES = {
    "files": "read files",
    "projects": "read other projects",
    "channel": "read the channel beyond this thread",
    "web": "use the web",
    "code": "run code",
    "rules": "propose a rule",
}


def setting(at: PolicyScope, folder: Sequence[str] = ()) -> str:
    """`folder` is the top of the project's folder, if Claude may be shown it."""
    zone = at.org.timezone
    lines = [f"Today is {date_of(at.now, zone):%A %Y-%m-%d} ({zone})."]
    if at.node.kind != "project":
        lines.append(f"This thread is about {at.node.name} in general, and has no project's folder.")
    elif not at.node.folder:
        lines.append("This project has no folder.")
    possible: set[str] = set()
    for name in catalogue.governed():
        family = name.partition(".")[0]
        if family in ABILITIES and family not in possible and at.possible(name):
            possible.add(family)
    if off := [does for family, does in ABILITIES.items() if family not in possible]:
        lines.append(f"Here you cannot: {'; '.join(off)}.")
    if folder:
        lines += ["The top of the project's folder (new files may be missing):", *folder]
    return tagged("setting", "\n".join(lines), {})


def may_show_folder(at: PolicyScope) -> bool:
    """Whether the folder may be listed unasked.

    File names are project data. Where a tool could send them out with nobody asked, Claude must list the
    folder itself, since it is that call which makes such a tool wait for a person.
    """
    if not at.node.folder or at.decide(ListFiles.name).verdict != "allow":
        return False
    sending = [name for name, tool in SERVER_TOOLS.items() if tool.traits.sends]
    if at.org.connectors:
        sending += [tool.name for tool in reachable(at.org, at.node) if tool.traits.sends]
    return not any(map(at.possible, sending))


def roles_of(org: Org, who: str, node: Node, now: Instant) -> str:
    """A speaker's roles at the node, such as "member, reviewer"."""
    found = {grant.role for grant, walled in held(org, org.actor(who), node, now) if not walled}
    return ", ".join(role for role in ROLES if role in found)
