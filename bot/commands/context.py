"""What a running command knows and may touch: its caller, its org and one open transaction."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

from bot.chat.platform import Profile
from bot.commands.base import Catalogue
from bot.commands.identities import OPERATOR, SYSTEM, BuiltInIdentity, CallerIdentity
from bot.commands.surfaces import BACKGROUND, CHAT, Surface
from bot.messages import Button, Form, Message, Reply
from storage import drawn_projects, outbox, requests
from storage.database import Transaction
from storage.requests import Attachment
from tree import access
from tree.errors import BadUsage, NoAccess, Refused
from tree.keys import ACCOUNT, closest, fold, suggest
from tree.nodes import Node
from tree.org import Org
from tree.people import Action, Actor, Grant, Roster, is_group
from tree.readers import About, Audience, Right, Topic, may_hear
from tree.rules import Rule
from tree.times import Instant

NOBODY = "(unknown)"  # in the log; no handle can be spelled so
NAMES_SUGGESTED = 3

OR_LINK = "If your role is on your other account, in Slack or Teams, send me `link`."


class RefusedWithButtons(Refused):
    """A refusal that comes with buttons for the ways forward."""

    def __init__(self, cause: str, remedy: str, *buttons: Button) -> None:
        super().__init__(cause, remedy)
        self.buttons = buttons


@dataclass(frozen=True)
class Caller:
    """Who is asking, and from where. The identity decides the rights, and the surface how a reply is given.

    `audience`, `profiles` and `rosters` are looked up before the transaction opens.
    """

    identity: CallerIdentity = ""
    surface: Surface = CHAT
    org: str = ""
    workspace: str = ""
    channel: str = ""
    thread: str = ""
    operator: str = ""  # the login of whoever runs the command line
    app: str = ""  # the name of the outside app that the command came through
    model: str = ""
    attachments: tuple[Attachment, ...] = ()  # of the mention that is the command
    audience: Audience | None = None
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    rosters: Mapping[str, Roster] = field(default_factory=dict)
    logged_uses: set[str] | None = None  # where one command line's use of break-glass is in the log already

    @classmethod
    def system(cls, org: str = "", *, workspace: str = "") -> "Caller":
        """Returns the running bot itself as a caller, in an org or in the org of a workspace."""
        return cls(SYSTEM, BACKGROUND, org, workspace)

    @property
    def who(self) -> str:
        """The handle or account, if the caller is a person."""
        return self.identity if isinstance(self.identity, str) else ""


class Context:
    def __init__(self, tx: Transaction, org: Org, caller: Caller, now: Instant, catalogue: Catalogue) -> None:
        self.tx, self.caller, self.now, self.catalogue = tx, caller, now, catalogue
        self.org = self.stored = org  # a command changes the org by replacing `org`; the gate saves it
        self.actor: Actor | None = org.actor(caller.who) if caller.who else None
        self.built_in = caller.identity if isinstance(caller.identity, BuiltInIdentity) else None
        self.subject = ""  # the node that the log entry is filed under
        self.details: dict[str, Any] = {}
        self.on_break_glass = False  # a right that the command needs comes from a break-glass role
        self.shown: set[Topic] = set()  # each right found to hold, and so all that a reply may speak of
        self._base: Context | None = None
        self._after: Org | None = None
        self._reads: dict[str, bool] = {}

    def seen_by(self, reader: CallerIdentity) -> "Context":
        """Returns this context with another's rights, for wording a card that they will read."""
        return Context(self.tx, self.org, replace(self.caller, identity=reader), self.now, self.catalogue)

    def looking_at(self, after: Org) -> "Context":
        """Returns a context for describing a change: its new nodes exist, but nobody has gained a right by it."""
        new = (node for node in after.nodes.since(self.org.nodes)[0] if node.key not in self.org.nodes)
        ahead = Context(self.tx, self.org.put(*new), self.caller, self.now, self.catalogue)
        ahead._base, ahead._after = self._base or self, replace(after, grants=self.org.grants)
        ahead.shown = self.shown
        return ahead

    @property
    def me(self) -> Actor:
        """The person who is calling. Anyone else is refused."""
        if self.actor is None:
            raise self.not_a_person("do that")
        return self.actor

    @property
    def name(self) -> str:
        """The caller, as the log names them."""
        if self.actor:
            return self.actor.id
        return self.built_in.name if self.built_in else NOBODY

    def not_a_person(self, what: str) -> Refused:
        """Returns the refusal for a caller who is no person, and so cannot do `what`."""
        if self.built_in is None:
            return Refused("I do not know who is asking, so I have done nothing.", "Try again.")
        remedy = "Put `--as HANDLE` before the command." if self.built_in is OPERATOR else ""
        return Refused(f"The {self.built_in.name} cannot {what}.", remedy)

    def may(self, action: Action, node: Node) -> bool:
        if self.actor is None:
            return self.built_in is not None
        return self._noted(action, node, bool(access.decide(self.org, self.actor, action, node, self.now)))

    def may_open(self, node: str, answer: str, action: Action = "read") -> bool:
        """Whether the caller may be shown this answer of the node, and has the right to `action` there."""
        return self.may(action, self.org.nodes[node]) and self.reads_sources(answer)

    def reads_sources(self, request: str) -> bool:
        """Whether the caller may read every other project that this request or answer drew on."""
        return all(self.may("read", self.org.nodes[key]) for key in drawn_projects.of(self.tx, request))

    def _noted(self, right: Right, node: Node, holds: bool) -> bool:
        """Adds a right that holds to `shown`, unless its node is only proposed.

        A right that would come with a proposed move is, for now, one on the new parent.
        """
        org = (self._base or self).org
        if holds and (stored := org.nodes.get(node.key)):
            if stored.parent == node.parent or may_hear(org, self.me, (right, node.key), self.now):
                self.shown.add((right, node.key))
            elif node.parent in org.nodes:
                self.shown.add((right, node.parent))
        return holds

    def sees(self, node: Node) -> bool:
        return self.may("rules", node)

    def knows(self, node: Node) -> bool:
        if self.actor is None:
            return self.built_in is not None
        return self._noted("know", node, access.knows(self.org, self.actor, node, self.now))

    def reads(self, key: str) -> bool:
        """Whether the rules of this home may be shown. Those of one that is only proposed go by its parent."""
        if self.actor is None:
            return self.built_in is not None
        if key not in self._reads:
            node = self.org.nodes[key]
            if self._base and key not in self._base.org.nodes:
                self._reads[key] = self.reads(node.parent)
            elif self._after and node.kind == "overlay":
                self._reads[key] = access.reads_rules_of(self._after, self.actor, node, self.now)
            else:
                holds = access.reads_rules_of(self.org, self.actor, node, self.now)
                self._reads[key] = self._noted("inherit", node, holds)
        return self._reads[key]

    def is_owner(self, node: Node | None = None) -> bool:
        return bool(self.actor) and access.holds(self.org, self.me, "owner", node or self.org.root, self.now)

    def held(self, node: Node) -> list[Grant]:
        return [grant for grant, walled in access.held(self.org, self.me, node, self.now) if not walled]

    def title(self, node: Node) -> str:
        return node.title if self.sees(node) else node.key

    @cached_property
    def here(self) -> Node | None:
        """The thread's project, or else the channel's node."""
        caller = self.caller
        pin = caller.thread and requests.pinned(requests.thread(self.tx, caller.channel, caller.thread))
        binding = self.org.bindings.get(caller.channel)
        return self.org.nodes.get(pin.node if pin else binding.home if binding else "")

    def find(self, key: str) -> Node | None:
        """A group or task type may be named without its line, where that is unambiguous."""
        if node := self.org.find(key):
            return node if self.knows(node) else None
        short = [
            n for n in self.org.nodes if "/" in n.key and fold(n.short_key) == fold(key) and self.knows(n)
        ]
        return short[0] if len(short) == 1 else None

    def node(self, key: str) -> Node:
        """A node that does not exist and one that is hidden from the caller are refused alike."""
        if key and (node := self.find(key)):
            return node
        if key.removeprefix("@").startswith("channel:"):
            raise NoAccess(
                "That channel is not bound to anything that you can see.",
                "`tree` lists what you can see.",
                key,
            )
        if key:
            near = closest(key, (node.key for node in self.org.nodes if self.knows(node)))
            if not near and len(key) > 2 and (named := self._named_like(key)):
                raise Refused(
                    f"There is nothing called {key[:80]} that you can see.",
                    f"Did you mean {' or '.join(named)}?",
                )
            remedy = f"Did you mean {near}?" if near else "`tree` lists what you can see."
            raise NoAccess(f"There is nothing called {key[:80]} that you can see.", remedy, key)
        if self.here is None:
            raise BadUsage(
                "Name a project or line, since this is not a bound channel.", "`tree` lists what you can see."
            )
        if not self.knows(self.here):
            raise no_role_here()
        return self.here

    def _named_like(self, word: str) -> list[str]:
        """The titles of a few visible nodes whose name, or a word of it, is close to this, or whose key ends so."""
        alike = (
            node
            for node in self.org.nodes
            if closest(word, (node.name, *node.name.split()), slips=1)
            or (word.isdigit() and node.key.endswith(word))
        )
        return [node.title for node in islice(filter(self.sees, alike), NAMES_SUGGESTED)]

    def node_or_org(self, key: str) -> Node:
        """With no key: the channel's node, or else the org."""
        return self.node(key or ("" if self.here else self.org.key))

    def with_answers(self, key: str) -> Node:
        """A node to narrow answers by. None is kept under a task type or an overlay."""
        node = self.node(key)
        if node.kind in ("task", "overlay"):
            raise Refused(f"Answers are not kept under {node.label}.", "Name a project, a group or a line.")
        return node

    def task(self, node: Node, key: str) -> Node | None:
        if not key:
            return None
        line = self.org.line_of(node)
        tasks = {fold(task.short_key): task for task in self.org.children(line, "task")} if line else {}
        if task := tasks.get(fold(key.rpartition("/")[2])):
            return task
        if len(named := [task for task in tasks.values() if fold(task.name) == fold(key)]) == 1:
            return named[0]
        raise Refused(
            f"{node.key} has no task type {key}.",
            suggest(key, tasks, f"It has: {', '.join(tasks) or 'none'}."),
        )

    def names_a_rule(self, word: str) -> bool:
        """A plain word counts only if a rule has that name."""
        return bool(self.org.history(word)) or not word.isalpha()

    def rule(self, name: str) -> Rule:
        """The latest version."""
        history = self.org.history(name)
        if history and self.reads(history[-1].home):
            return history[-1]
        raise Refused(f"There is no rule {name} that you can see.", "`rules` lists those that apply.")

    def version(self, rule: Rule, number: str) -> Rule:
        found = self.org.rules.get(f"{rule.name} v{int(number.lstrip('vV'))}")
        if found is None or found.retired or not self.reads(found.home):
            raise Refused(f"{rule.name} has no such wording that you can see.", f"See `history {rule.name}`.")
        return found

    def ask_for(self, form: Form, usage: str) -> Reply:
        """Asks for what is missing with a form. Where there are none, a script is told that nothing happened."""
        if not self.caller.surface.forms:
            raise BadUsage(usage)
        return Reply(Message(text=usage, form=form))

    def principal(self, who: str) -> str | None:
        """A person's handle, or the id of an account, group or channel that has no handle."""
        who = who.removeprefix("@")
        if person := self.org.person(who):
            return person.id
        if who.lower() in ("me", "i") and self.actor:
            return self.actor.id
        return who if ACCOUNT.fullmatch(who.partition(":")[2] if is_group(who) else who) else None

    def somebody(self, who: str) -> str:
        if principal := self.principal(who):
            return principal
        hint = "Give their name as chat shows it, an @mention, or a handle."
        raise Refused(f"I do not know anyone called {who}.", suggest(who, self.org.people.by_id, hint))

    def is_me(self, who: str) -> bool:
        return self.actor is not None and self.org.actor(who).id == self.actor.id

    def notify(self, people: Iterable[str], message: Message, subject: str = "", *, about: About) -> None:
        """A direct message to each, sent after the commit if they then hold every right in `about`."""
        text, about = message.stored(), tuple(about)
        for who in dict.fromkeys(people):
            person = self.org.person(who)
            for account in person.accounts if person else filter(ACCOUNT.fullmatch, [who]):
                outbox.add(
                    self.tx, self.org.key, text, self.now, about=about, reader=account, subject=subject
                )

    def rewrite(self, subject: str, message: Message, *, about: About) -> None:
        """Replaces a card everywhere it was posted, for the readers who hold every right in `about`."""
        text, about = message.stored(), tuple(about)
        for notice in outbox.about(self.tx, self.org.key, subject):
            outbox.rewrite(self.tx, notice, text, self.now, about=about)


def no_role_here() -> NoAccess:
    return NoAccess(
        "You have no role on what this channel is bound to.", f"A lead can grant you one. {OR_LINK}", ""
    )
