"""Generated orgs: small, and drawn from so few keys and values that their rules often clash."""

from dataclasses import replace
from functools import cache

from hypothesis import assume
from hypothesis import strategies as st

from tests.support import naive_model
from tests.support.small_firm import LATER, NOW, PAST, SOON
from tree.nodes import Node, Policy
from tree.org import Org
from tree.people import GROUP_ROLES, ROLES, Grant, Person, Roster, is_group
from tree.rules import Exemption, Rule, Setting

KEYS = ("units", " Units ", "UNITS", "compaction")
VALUES = ("US", " us ", "SI", "98", "98.0", "+98", "098")
SETTINGS = [Setting(key, value) for key in KEYS for value in VALUES] + [None] * 6
PATTERNS = ("*", "files.*", "files.read", "web.*", "crm.create_*", "*.read", "rules.propose")
TOOLS = ("files.read", "files.write", "filesXread", "web.search", "crm.create_lead", "rules.propose")
ACCOUNTS = ("slack:U1", "teams:U1", "slack:U2", "slack:U3", "slack:U4")
CROWDS = ("group:slack:S1", "channel:slack:C1")
ASKERS = ("ana", "ben", "cy", "nobody", "teams:U1", "slack:U4")


integers = cache(st.integers)  # making a strategy takes longer than drawing from it


@cache
def up_to_two(options):
    return st.lists(st.sampled_from(options), max_size=2, unique=True)


def pick(draw, options):
    options = list(options)
    return options[draw(integers(0, len(options) - 1))]


def one_in(draw, odds):
    return draw(integers(1, odds)) == odds


def some(draw, options):
    return tuple(draw(up_to_two(tuple(options))))


def keys(org, *kinds):
    return [node.key for node in org.nodes if node.kind in kinds]


def names(org):
    return list(dict.fromkeys(rule.name for rule in org.rules))


@st.composite
def trees(draw):
    overlays = ("dot", "faa")
    org = Org("acme").put(Node("acme", "org", "Acme"), *(Node(k, "overlay", k, "acme") for k in overlays))
    for line in ("geo", "env")[: pick(draw, (2, 1))]:
        org = org.put(Node(line, "line", line, "acme", uses=some(draw, overlays) if one_in(draw, 3) else ()))
        for task in ("report", "letter")[: pick(draw, (1, 0, 2))]:
            org = org.put(Node(f"{line}/{task}", "task", task, line))
    for group in range(pick(draw, (0, 1, 2))):
        parent = pick(draw, keys(org, "line", "group"))
        org = org.put(Node(f"{parent}/g{group}", "group", f"g{group}", parent))
    for project in range(pick(draw, (2, 3, 1))):
        parent = pick(draw, keys(org, "line", "group"))
        org = org.put(Node(f"p{project}", "project", "Job", parent, uses=some(draw, overlays)))
    return org


def homes(org):
    return [org.key, *keys(org, "org", "line", "overlay", "task", "project")]


def new_rule(draw, org):
    taken = names(org)
    return Rule(
        f"R-{max((int(name[2:]) for name in taken), default=5) + 1}",
        1,
        pick(draw, homes(org)),
        "Some prose.",
        pick(draw, SETTINGS),
        enforced=one_in(draw, 4),
        overrides=(pick(draw, taken),) if taken and one_in(draw, 5) else (),
        effective=pick(draw, (PAST,) * 7 + (NOW, SOON, LATER)),
        title="Manual" if one_in(draw, 10) else "",
    )


def latest(draw, org):
    return org.history(pick(draw, names(org)))[-1]


def new_version(draw, org):
    old, new = latest(draw, org), new_rule(draw, org)
    return replace(
        new,
        name=old.name,
        version=old.version + 1,
        home=new.home if one_in(draw, 3) else old.home,
        overrides=tuple(name for name in new.overrides if name != old.name),
    )


def retirement(draw, org):
    old = latest(draw, org)
    return replace(old, version=old.version + 1, retired=True, effective=pick(draw, (NOW, SOON)))


def new_exception(draw, org):
    """Mostly where the rule reaches, since anywhere else it does nothing."""
    rule = latest(draw, org)
    places = [node for node in org.nodes if node.kind != "task"]
    reached = [node for node in places if org.nodes[rule.home] in naive_model.layers(org, node)]
    return Exemption(
        f"E-{max((int(e.id[2:]) for e in org.exemptions), default=0) + 1}",
        rule.name,
        pick(draw, reached[::-1] if reached and not one_in(draw, 6) else places).key,
        ends=pick(draw, (PAST, SOON, NOW, LATER + 1)),
        pinned=pick(draw, org.history(rule.name)) if one_in(draw, 2) else None,
    )


@st.composite
def orgs(draw):
    """Written without any check, so most of them hold conflicts."""
    org = draw(trees())
    for make, counts in (
        (new_rule, (7, 4, 10, 12)),
        (new_version, (2, 0, 4)),
        (retirement, (0, 1)),
        (new_exception, (2, 0, 4, 6)),
    ):
        for _ in range(pick(draw, counts)):
            org = org.put(make(draw, org))
    return org


def without(org, gone):
    return org.drop(
        *(rule for rule in org.rules if rule.name in gone), *(e for e in org.exemptions if e.rule in gone)
    )


def meetings(org):
    """The model's conflicts as (node, names), in an order that does not depend on hashing."""
    return sorted(
        {(key, tuple(sorted(r.name for r in pair))) for key, *_, pair in naive_model.conflicts(org, NOW)}
    )


@st.composite
def sound_orgs(draw):
    """No conflict while today's exceptions last. Many clashes are held apart by one that ends soon."""
    org = draw(trees())
    for home in homes(org)[1:]:
        if not one_in(draw, 5):
            org = org.put(replace(new_rule(draw, org), home=home))
    org = org.put(new_rule(draw, org))
    for make in (new_version, new_version, retirement, new_exception, new_exception):
        org = org.put(make(draw, org)) if one_in(draw, 2) else org
    lifted = {}
    for key, pair in meetings(org):
        if org.nodes[key].kind != "task":
            lifted[pair] = lifted.get(pair) or pick(draw, pair)
            org = org.put(Exemption(f"E-{len(org.exemptions) + 1}", lifted[pair], key, SOON))
    return without(org, {pair[-1] for _, pair in meetings(org)})


@st.composite
def changes(draw, org):
    """The org after single changes of each kind, by the name of the change."""
    assume(org.rules)
    user = org.nodes[pick(draw, keys(org, "line", "project"))]
    project = org.nodes[pick(draw, keys(org, "project"))]
    added = new_exception(draw, org)
    items = {
        "new rule": new_rule(draw, org),
        "new version": new_version(draw, org),
        "retire": retirement(draw, org),
        "add exception": added,
    }
    for key in keys(org, "overlay"):
        if key not in user.uses:
            items[f"attach {key}"] = replace(user, uses=(*user.uses, key))
    for key in keys(org, "line", "group"):
        if key != project.parent:
            items[f"move to {key}"] = replace(project, parent=key)
    for rule in org.rules:
        if rule.setting and len(org.history(rule.name)) > 1:
            items[f"pin {rule.id}"] = replace(added, rule=rule.name, ends=LATER, pinned=rule)
    removed = {f"remove {exception.id}": org.drop(exception) for exception in list(org.exemptions)[:3]}
    return {change: org.put(item) for change, item in items.items()} | removed


@st.composite
def staffed_orgs(draw):
    """With policies, project states, walls, people, rosters, grants and denies."""
    org = draw(trees())
    for key in keys(org, "org", "line", "project", "task"):
        allow = pick(draw, (("*",) if key == org.key else None,) * 3 + (None, some(draw, PATTERNS)))
        ask, deny = (some(draw, PATTERNS) if one_in(draw, odds) else () for odds in (3, 6))
        node = replace(org.nodes[key], policy=Policy(allow, ask, deny), paused="Audit." * one_in(draw, 20))
        if node.kind == "project":
            state = pick(draw, ("open", "open", "closed", "archived"))
            node = replace(node, state=state, restricted=one_in(draw, 3))
        org = org.put(node)
    for handle, accounts in (("ana", ACCOUNTS[:2]), ("ben", ACCOUNTS[2:3]), ("cy", ACCOUNTS[3:4])):
        org = org.put(Person(handle, accounts, deactivated=accounts[:1] if one_in(draw, 8) else ()))
    org = org.put(*(Roster(group, some(draw, ACCOUNTS)) for group in CROWDS))
    for _ in range(pick(draw, (8, 4, 12))):
        principal = pick(draw, ("ana", "ben", "cy", *CROWDS))
        role = "deny" if one_in(draw, 8) else pick(draw, GROUP_ROLES if is_group(principal) else ROLES)
        home = pick(draw, keys(org, "org", "line", "group", "project", "overlay"))
        org = org.put(Grant(principal, role, home, pick(draw, (None, None, None, SOON, NOW, PAST))))
    return org
