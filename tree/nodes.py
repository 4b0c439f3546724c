"""The places in a firm, what Claude may do in them, and the channels bound to them."""

from dataclasses import dataclass
from typing import Literal

from tree.deliverables.spec import Spec, Template

Kind = Literal["org", "line", "group", "project", "overlay", "task"]
State = Literal["open", "closed", "archived"]

Mode = Literal["default", "plan", "unattended"]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
Confirmer = Literal["asker", "reviewer", "lead"]

TOKEN_BUDGET = 4_000
MAX_GROUP_DEPTH = 6
PARENTS: dict[Kind, tuple[Kind, ...]] = {
    "line": ("org",),
    "overlay": ("org",),
    "group": ("line", "group"),
    "project": ("line", "group"),
    "task": ("line",),
}


@dataclass(frozen=True, slots=True)
class Policy:
    """Tool patterns. `allow=None` passes the parent's allowance on; an empty tuple allows nothing."""

    allow: tuple[str, ...] | None = None
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    domains: tuple[str, ...] | None = None  # for the web tools; it narrows like `allow`
    mode: Mode = "default"
    confirmer: Confirmer = "asker"

    def __str__(self) -> str:
        parts = []
        if self.allow is not None:
            parts.append(f"allow {', '.join(self.allow) or 'nothing'}")
        if self.ask:
            parts.append(f"ask {', '.join(self.ask)}")
        if self.deny:
            parts.append(f"deny {', '.join(self.deny)}")
        if self.domains is not None:
            parts.append(f"domains {', '.join(self.domains) or 'none'}")
        if self.mode != "default":
            parts.append(f"mode {self.mode}")
        if self.confirmer != "asker":
            parts.append(f"confirmed by a {self.confirmer}")
        return "; ".join(parts) or "nothing of its own"


NO_ID = "-"  # stands for the id of a folder that has none


@dataclass(frozen=True, slots=True)
class Watch:
    """What is known of where a guarded project's files are. A place is `LINE:PATH`."""

    sign: str = ""  # what its folder is known by, wherever it goes
    former_signs: tuple[str, ...] = ()  # the ids that it was known by, until another folder took its place
    lost: bool = False  # the last scan did not find its folder
    asked: tuple[str, ...] = ()  # places that are shut until a lead decides
    shown: tuple[tuple[str, str], ...] = ()  # each of those, with what it held when the lead was asked
    opened: tuple[tuple[str, str], ...] = ()  # places that a lead has opened, each with the state it was in
    visitors: tuple[str, ...] = ()  # the projects whose job folders were found inside it, and so were marked
    astray: tuple[str, ...] = ()  # the lines in which a folder with its mark was last found outside its own
    guards: tuple[str, ...] = ()  # the nodes whose guards its folder would shed if it were moved
    kept_names: tuple[str, ...] = ()  # plain names that stay guarded, despite a later namesake or renaming


@dataclass(frozen=True, slots=True)
class FolderQuestion:
    """A new job folder that may be one of these projects', and is nobody's until a lead says."""

    path: str
    projects: tuple[str, ...]
    answer: str = ""  # a project's key, or `new`


@dataclass(frozen=True, slots=True)
class Node:
    """One place in the tree.

    Groups and task types repeat between lines, so their keys carry the parent's: `geo/2026`.
    """

    key: str
    kind: Kind
    name: str
    parent: str = ""
    policy: Policy = Policy()
    uses: tuple[str, ...] = ()
    state: State = "open"
    restricted: bool = False
    paused: str = ""  # the reason
    model: str = ""
    effort: str = ""  # how much Claude thinks. Like the model, the nearest on the path applies.
    token_budget: int = TOKEN_BUDGET
    template: str = ""
    deliverable: Spec | None = None  # of a task type that makes a document
    storage_root: str = ""
    key_pattern: str = ""
    remount: Literal["", "levels", "compiled"] = ""  # of a line: mount again after each change
    source: str = ""  # `org/overlay`, for an overlay that another org shares
    folder: str = ""  # a project's, relative to its line's storage root
    folder_line: str = ""  # the line whose storage still holds that folder, if the project has left it
    watch: Watch = Watch()
    timezone: str = ""  # of the org; empty for UTC
    former_names: tuple[str, ...] = ()  # of a project
    client: str = ""  # of a project, or of an overlay that all of that client's projects use
    client_uses: tuple[str, ...] = ()  # those of `uses` that it has only through its client
    named_folder: str = ""  # the folder that a firm file gave it, which may have been renamed since
    folder_id: str = ""  # the storage's lasting id of that folder
    found_id: str = ""  # of another folder that the last scan found at its path or number, or NO_ID
    former_id: str = ""  # of the folder that it had until a lead confirmed another
    renamed_to: str = ""  # where the last scan found its own folder under another job number
    folder_gone: bool = False  # the last scan did not find such a folder
    root_id: str = ""  # of a line: the storage's lasting id of its root folder
    questions: tuple[FolderQuestion, ...] = ()  # of a line
    places: tuple[str, ...] = ()  # of the org: where the operator lets chat connect folders
    letterhead: Template | None = None  # of a line or the org

    @property
    def id(self) -> str:
        return self.key

    @property
    def home(self) -> str:
        return self.parent

    @property
    def is_guarded(self) -> bool:
        """Whether whatever may be this project's folder is shut to other projects."""
        return self.restricted or bool(self.watch.guards)

    @property
    def short_key(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def names(self) -> tuple[str, ...]:
        """The names that it is known by: for a restricted project, every one that it has had."""
        return (self.name, *self.former_names) if self.restricted else (self.name,)

    @property
    def label(self) -> str:
        return f"{'task type' if self.kind == 'task' else self.kind} {self.key}"

    @property
    def title(self) -> str:
        return self.key if self.name == self.short_key else f"{self.key} {self.name}"


@dataclass(frozen=True, slots=True)
class Binding:
    """A channel, by id, and the line or project that it is about."""

    id: str
    home: str
    outsiders: bool = False


def child_key(kind: Kind, key: str, parent: str) -> str:
    return f"{parent}/{key}" if kind in ("group", "task") else key
