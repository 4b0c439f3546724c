"""Setting, removing and listing service accounts. A secret is never typed in chat, and never shown."""

import getpass
import re
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PrivateAttr

from bot.commands.base import Command, Flag, Needs, NodeKey, Option, Word, help_text
from bot.commands.context import Context
from bot.commands.identities import OPERATOR
from bot.commands.slow import Slow, SlowCommand
from bot.messages import Message, Reply, counted, said
from bot.settings import Settings, WorkspaceId
from storage.folders.backends.base import Backend
from storage.folders.backends.kinds import is_local, kind_of
from storage.folders.for_node import storage_secret
from storage.vault import MAX_SECRET_LENGTH, Unreadable, json_object, resolve
from tree.access import require_for_good
from tree.account_lookup import address_of, identity_for, origin_of, passes_down
from tree.errors import BadUsage, Refused
from tree.keys import fold, suggest
from tree.nodes import Node
from tree.service_accounts import CLAUDE, STORAGE, Identity, cloud_address
from tree.validated_types import Address

Part = Annotated[str, Field(pattern=r"^[a-z0-9\-]{0,63}$"), Option]


def service_named(ctx: Context, name: str) -> str:
    known = [CLAUDE, STORAGE, *ctx.org.connectors.by_id]
    if fold(name) not in known:
        raise Refused(f"There is no service {name}.", suggest(name, known, f"There are: {', '.join(known)}."))
    return fold(name)


class OnAccount(Command):
    writes = operator = True

    node: Annotated[NodeKey, help_text("The project or line that holds the account, or the whole firm.")]
    service: Annotated[Word, help_text("anthropic, storage, or a connector's name.")]

    def needs(self, ctx: Context) -> Needs:
        return [("manage", ctx.node(self.node))]

    def held(self, ctx: Context) -> Identity:
        node = ctx.node(self.node)
        if identity := ctx.org.identities.get(f"{fold(self.service)} {node.key}"):
            return identity
        raise Refused(
            f"{node.key} has no {self.service} account of its own.", f"See `connections {node.key}`."
        )


class CredentialSet(OnAccount):
    """Gives a project or line an account, reading the secret from standard input.

    SERVICE is `anthropic`, `storage` or a connector. The operator may instead refer to a secret with `--env` or
    `--file`. `--pin ARGUMENT` lets projects inherit a connector account, with that argument filled from the
    project's key, or as in `--pin "folder=/jobs/{key}"`. A Claude key for a whole organization needs `--workspace`.
    """

    words = "credential set"
    where = "cli"

    label: Annotated[
        Word, Option, help_text("A name for the account, which `connections` and answers' records show.")
    ] = ""
    pin: Annotated[
        Word,
        Option,
        help_text(
            "A tool argument to fill from each project's key, so that projects can inherit the account."
        ),
    ] = ""
    env: Annotated[
        Word, Option, help_text("For the operator: an environment variable that holds the secret.")
    ] = ""
    file: Annotated[Path | None, Option, help_text("For the operator: a file that holds the secret.")] = None
    none: Annotated[Flag, help_text("For a connector that needs no secret.")] = False
    url: Annotated[
        Address | None,
        Option,
        help_text("The address of Claude or of the storage, if it is not the usual one."),
    ] = None
    provider: Annotated[
        Literal["", "bedrock", "vertex", "foundry"],
        Option,
        help_text("bedrock, vertex or foundry, to reach Claude through that cloud."),
    ] = ""
    kind: Annotated[
        Literal["", "s3", "sharepoint", "drive"],
        Option,
        help_text("s3, sharepoint or drive, if a storage account could be for more than one."),
    ] = ""
    region: Annotated[Part, help_text("The cloud region, for Bedrock, Vertex or storage.")] = ""
    project: Annotated[Part, help_text("The Google Cloud project, for Vertex.")] = ""
    workspace: Annotated[
        WorkspaceId,
        Option,
        help_text("The Claude workspace's id, for a key that covers a whole organization."),
    ] = ""
    _secret: str = PrivateAttr("")
    _claude_url: str = PrivateAttr("")

    def prepare(self) -> None:
        self._claude_url = Settings.load().anthropic_base_url
        if sum(map(bool, (self.env, self.file, self.none))) > 1:
            raise BadUsage("Give only one of --env, --file and --none.")
        if not (self.env or self.file or self.none):
            hidden = sys.stdin.isatty()
            typed = (
                getpass.getpass("Secret (not shown): ") if hidden else sys.stdin.read(MAX_SECRET_LENGTH + 1)
            )
            self._secret = typed.removeprefix("\ufeff").strip()
            if not 0 < len(self._secret) <= MAX_SECRET_LENGTH:
                raise BadUsage(
                    f"Standard input must hold the secret, of up to {MAX_SECRET_LENGTH:,} characters."
                )

    def needs(self, ctx: Context) -> Needs:
        if (self.env or self.file) and ctx.built_in is not OPERATOR:
            raise Refused(
                "Only the operator refers to a variable or a file.", "Leave out --as, or pipe the secret in."
            )
        yield "manage", ctx.node(self.node)
        if self.url or self.provider:  # where prompts and files go is the org's decision
            yield "manage", ctx.org.root

    def apply(self, ctx: Context) -> Reply:
        node, service = ctx.node(self.node), service_named(ctx, self.service)
        if node.kind in ("overlay", "task"):
            raise Refused(f"{node.label} holds no accounts.")
        blank = Identity(service, node.key, self.label or f"{service} of {node.key}", "")
        build = {CLAUDE: self.claude, STORAGE: self.storage}.get(service, self.connector)
        if service in (CLAUDE, STORAGE) and (self.pin or self.none):
            raise Refused("--pin and --none are for a connector.")
        if self.workspace and (service != CLAUDE or self.provider):
            raise Refused("--workspace is for a key of the Claude API itself.")
        if self.kind and service != STORAGE:
            raise Refused("--kind is for a storage account.")
        identity = build(ctx, blank)
        reference = self.reference()
        if old := ctx.org.identities.get(identity.id):
            ctx.tx.vault.forget(ctx.tx, old)
            line_wide = old.line_wide and not identity.pin
            identity = replace(identity, label=self.label or old.label, line_wide=line_wide)
        identity = replace(
            identity, secret=ctx.tx.vault.store(ctx.tx, ctx.org.key, identity, self._secret, reference)
        )
        ctx.org = ctx.org.put(identity)
        idle = (
            service not in (CLAUDE, STORAGE)
            and node.kind != "project"
            and not (identity.pin or identity.line_wide)
        )
        note = f" No project inherits it until it has a --pin, or a lead runs `credential share {node.key} {service}`."
        text = f'{node.key} now has its own {service} account, "{identity.label}".'
        if self.env:
            text += f" If `loadpath serve` was started without this {self.env}, restart it with that set."
        return said(text + (note if idle else ""), account=identity.label)

    def reference(self) -> str:
        return f"env:{self.env}" if self.env else f"file:{self.file.resolve()}" if self.file else ""

    def secret_now(self) -> str:
        """Empty if it is in a variable or a file that only the server will have."""
        with suppress(Unreadable):
            return self._secret or resolve(self.reference())
        return ""

    def claude(self, ctx: Context, identity: Identity) -> Identity:
        needed = {"bedrock": ("region",), "vertex": ("region", "project"), "foundry": ("url",)}.get(
            self.provider, ()
        )
        if missing := [f"--{name}" for name in needed if not getattr(self, name)]:
            raise BadUsage(f"--provider {self.provider} needs {' and '.join(missing)}.")
        if self._secret.startswith("{") and self.provider:
            json_object(self._secret)
        else:
            _check_token(self._secret)
        origin = cloud_address(self.provider, self.region, self.url or "") or self._claude_url
        names = ("region", "project", "workspace")
        options = tuple((name, getattr(self, name)) for name in names if getattr(self, name))
        return replace(identity, origin=origin, provider=self.provider, options=options)

    def storage(self, ctx: Context, identity: Identity) -> Identity:
        node = ctx.node(self.node)
        lines = [line] if (line := ctx.org.line_of(node)) else ctx.org.children(node, "line")
        kinds = {kind_of(line.storage_root) for line in lines if not is_local(line.storage_root)}
        places = {kind_of(place) for place in ctx.org.root.places if not is_local(place)}
        if self.kind:
            kinds = {kind for kind in kinds | places if _kind_name(kind) == self.kind}
        elif len(kinds := kinds or places) > 1:
            kinds = {kind for kind in kinds if _is_secret_of(kind, self.secret_now())} or kinds
        if not kinds:
            raise Refused(
                f"{node.key} has no {self.kind or 'remote'} storage to have an account for.",
                "Give it a storage_root there, or allow a place there with `folder allow`.",
            )
        if len(kinds) > 1:
            names = " or ".join(sorted(f"--kind {_kind_name(kind)}" for kind in kinds))
            raise Refused("I cannot tell which storage this account is for.", f"Add {names}.")
        (kind,) = kinds
        if self._secret:
            storage_secret(self._secret, kind)
        options = (("protocol", kind.protocol), *([("region", self.region)] if self.region else []))
        return replace(identity, origin=self.url or "", options=options)

    def connector(self, ctx: Context, identity: Identity) -> Identity:
        connector = ctx.org.connectors[identity.service]
        if self.url or self.provider:
            raise Refused("A connector's account goes only to the connector's own address.")
        _check_token(self._secret)
        if connector.issuer and self._secret and ":" not in self._secret:
            raise BadUsage(f"{connector.id} uses OAuth, so give CLIENT_ID:CLIENT_SECRET.")
        pin, _, value = self.pin.partition("=")
        if (
            value
            and "{key}" not in value
            and "{folder}" not in value
            and ctx.node(self.node).kind != "project"
        ):
            raise Refused(
                "A pin that projects inherit must differ between them.", "Put {key} or {folder} in it."
            )
        return replace(
            identity, origin=address_of(connector), pin=pin, pin_value=value or ("{key}" if pin else "")
        )


def _kind_name(kind: type[Backend]) -> str:
    return kind.label.split()[-1].lower()


def _is_secret_of(kind: type[Backend], secret: str) -> bool:
    try:
        storage_secret(secret, kind)
    except Refused:
        return False
    return True


def _check_token(secret: str) -> None:
    if not re.fullmatch(r"[!-~]*", secret):
        raise BadUsage(
            "The secret holds a space, a line break or a character that no token has.", "Copy it again."
        )


class CredentialRemove(OnAccount):
    """Deletes an account and its secret. The project or line then inherits one, if there is one above it."""

    words = "credential remove"

    def apply(self, ctx: Context) -> Reply:
        identity = self.held(ctx)
        ctx.tx.vault.forget(ctx.tx, identity)
        ctx.org = ctx.org.drop(identity)
        return said(f"Removed {identity.label}.")


class CredentialRotate(SlowCommand[int]):
    """Makes a new encryption key, and encrypts every secret with it.

    `--forget-old` then drops the earlier keys, which older backups need. With LOADPATH_KEYS, put a new key first in
    it before running this.
    """

    words = "credential rotate"
    where = "cli"
    writes = operator = True

    forget_old: Annotated[Flag, help_text("Also deletes the earlier keys. Older backups need them.")] = False

    def needs(self, ctx: Context) -> Needs:
        if ctx.built_in is not OPERATOR:
            raise Refused("The key serves every org, so only the operator rotates it.", "Leave out --as.")
        return ()

    def start(self, ctx: Context) -> Slow[int]:
        """Encrypts the secrets again. This is a phase of its own so that it commits before a key is dropped."""
        ctx.tx.vault.add_key()
        resealed = ctx.tx.vault.reseal(ctx.tx)
        return Slow(self, lambda _: resealed)

    def finish(self, ctx: Context, result: int) -> Reply:
        if self.forget_old:
            ctx.tx.vault.drop_old_keys()
        return said(
            f"{counted(result, 'secret now uses', 'secrets now use')} the newest key.", secrets=result
        )


class CredentialShare(OnAccount):
    """Lets a lead mark a line's connector account as line-wide, so that its projects inherit it unpinned.

    Each can then reach whatever the account can. Restricted projects never inherit it. `--stop` undoes it.
    """

    words = "credential share"
    operator = False

    service: Annotated[Word, help_text("The connector's name.")]
    node: Annotated[NodeKey, help_text("The line that holds the account.")]
    stop: Annotated[Flag, help_text("Stops sharing the account with the line's projects.")] = False

    def needs(self, ctx: Context) -> Needs:
        yield "manage", ctx.node(self.node)
        if not self.stop:
            yield "review", ctx.node(self.node)

    def apply(self, ctx: Context) -> Reply:
        identity = self.held(ctx)
        if ctx.node(self.node).kind != "line" or identity.service in (CLAUDE, STORAGE):
            raise Refused("Only a line's connector account can be line-wide.")
        if not self.stop:
            require_for_good(ctx.org, ctx.actor, "review", ctx.node(self.node), ctx.now)
        ctx.org = ctx.org.put(replace(identity, line_wide=not self.stop))
        return said(f"{identity.label} is {'no longer' if self.stop else 'now'} line-wide.")


class Connections(Command):
    """Shows each service that a project or line uses, with its account and where that is inherited from."""

    words = "connections"
    local = True

    node: Annotated[
        NodeKey, help_text("The project or line to show them for. If left out, this channel's.")
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("rules", ctx.node(self.node))]

    def apply(self, ctx: Context) -> Reply:
        node = ctx.node(self.node)
        found = {
            name: identity_for(ctx.org, name, node)
            for name in (CLAUDE, STORAGE, *sorted(ctx.org.connectors.by_id))
        }
        facts = [(name, _described(identity, node)) for name, identity in found.items() if identity]
        facts += [] if found[CLAUDE] else [(CLAUDE, "the default key, from ANTHROPIC_API_KEY")]
        rows = [
            {
                "service": name,
                "account": held.label,
                "from": held.home,
                "usable": bool(passes_down(held, node)),
            }
            for name, held in found.items()
            if held
        ]
        return Reply(
            Message(f"Connections of {node.title}", facts=tuple(sorted(facts))), {"connections": rows}
        )


def _described(identity: Identity, node: Node) -> str:
    passing = passes_down(identity, node)
    marks = [
        identity.provider,
        identity.pin and f"{identity.pin} pinned",
        "line-wide" if identity.line_wide else "",
    ]
    return ", ".join(filter(None, [origin_of(identity, node), *marks])) + (
        "" if passing else f". {passing.reason}"
    )
