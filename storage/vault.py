"""Secrets at rest: encrypted under keys that are kept outside the database, or only referred to."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import bindparam, delete, insert, select, update

from storage import whole_files
from storage.ids import new_id
from storage.tables import secrets
from tree.errors import Refused
from tree.service_accounts import Identity

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

    from storage.database import Transaction

KEYS_FILE = "keys"
MAX_SECRET_LENGTH = 20_000

_GET = select(secrets.c.sealed, secrets.c.reference).where(secrets.c.id == bindparam("id"))


class Unreadable(Refused):
    """A secret outside Loadpath cannot be read. Only the operator is told which variable or file it is."""

    def __init__(self, reference: str) -> None:
        super().__init__(
            "A secret that the operator keeps outside Loadpath cannot be read.", "Run `loadpath doctor`."
        )
        self.reference = reference


class Vault:
    """Encrypts and decrypts accounts' secrets.

    The newest key encrypts, and any of them decrypts. `keys`, if given, stands in for the file.
    """

    def __init__(self, home: Path, keys: str = "", shared: bool = False) -> None:
        self.path, self.given, self.shared = home / KEYS_FILE, keys, shared

    def store(self, tx: "Transaction", org: str, identity: Identity, secret: str, reference: str = "") -> str:
        """Stores a secret, and returns its id.

        The ciphertext names what it is for, so that it opens for no other account or address.
        """
        id = new_id("S")
        content = json.dumps([_purpose(org, identity), secret, reference])
        sealed = self._cipher(create=not self._holds_any(tx)).encrypt(content.encode()).decode()
        tx.execute(insert(secrets).values(id=id, org=org, sealed=sealed, reference=reference))
        return id

    def open(self, tx: "Transaction", org: str, identity: Identity) -> str:
        row = tx.execute(_GET, {"id": identity.secret}).first()
        purpose, secret, reference = json.loads(self._decrypted(row.sealed)) if row else ("", "", "")
        if purpose != _purpose(org, identity):
            raise Refused(
                f"The secret of the {identity.service} account of {identity.home} is gone.", "Set it again."
            )
        return resolve(reference) if reference else str(secret)

    def references(self, tx: "Transaction") -> set[str]:
        """The variables and files that accounts refer to. Refused if the key does not open what is stored."""
        referring = tx.execute(select(secrets.c.sealed).where(secrets.c.reference != "")).all()
        rows = referring or tx.execute(select(secrets.c.sealed).limit(1)).all()
        return {json.loads(self._decrypted(row.sealed))[2] for row in rows} - {""}

    def forget(self, tx: "Transaction", identity: Identity) -> None:
        tx.execute(delete(secrets).where(secrets.c.id == identity.secret))

    def add_key(self) -> None:
        from cryptography.fernet import Fernet

        if not self.given:
            self._write([Fernet.generate_key().decode(), *self._keys()])

    def reseal(self, tx: "Transaction") -> int:
        rows = tx.execute(select(secrets.c.id, secrets.c.sealed)).all()
        for id, sealed in rows:
            fresh = self._cipher().encrypt(self._decrypted(sealed)).decode()
            tx.execute(update(secrets).where(secrets.c.id == id).values(sealed=fresh))
        return len(rows)

    def drop_old_keys(self) -> None:
        """Keeps only the newest key. Call it only after the transaction that resealed all has committed."""
        if not self.given:
            self._write(self._keys()[:1])

    def _holds_any(self, tx: "Transaction") -> bool:
        return tx.execute(select(secrets.c.id).limit(1)).first() is not None

    def _keys(self) -> list[str]:
        if self.shared and not self.given:  # a key in one replica's home would be unknown to the others
            raise Refused(
                "With PostgreSQL, secrets need LOADPATH_KEYS.", "Give every replica the same value."
            )
        text = self.given or (self.path.read_text() if self.path.exists() else "")
        return text.replace(",", " ").split()

    def _cipher(self, create: bool = False) -> "MultiFernet":
        from cryptography.fernet import Fernet, MultiFernet

        if create and not self._keys():
            self.add_key()
        try:
            return MultiFernet([Fernet(key) for key in self._keys()])
        except ValueError:
            raise Refused("The encryption key is missing or damaged.", _RESTORE) from None

    def _decrypted(self, sealed: str) -> bytes:
        from cryptography.fernet import InvalidToken

        try:
            return self._cipher().decrypt(sealed)
        except InvalidToken:
            raise Refused("The encryption key does not open the stored secrets.", _RESTORE) from None

    def _write(self, keys: list[str]) -> None:
        """Makes the keys durable, name included, before any secret that they seal is committed."""
        with whole_files.drafting(self.path, replace=True) as draft:
            draft.touch(mode=0o600)
            draft.write_text("".join(f"{key}\n" for key in keys))


_RESTORE = "The operator can restore the file `keys` in LOADPATH_HOME, or LOADPATH_KEYS."


def resolve(reference: str) -> str:
    """Reads a secret from its variable or file. It is read at each use, so rotating it needs nothing here."""
    kind, _, name = reference.partition(":")
    try:
        if kind == "env":
            secret = os.environ[name]
        else:
            with open(name, encoding="utf-8-sig") as file:
                secret = file.read(MAX_SECRET_LENGTH)
    except (KeyError, OSError, UnicodeError):
        secret = ""
    if not secret.strip():
        raise Unreadable(reference)
    return secret.strip()


def _purpose(org: str, identity: Identity) -> str:
    return f"{org} {identity.id} {identity.origin}"


def json_object(secret: str) -> dict[str, str]:
    try:
        return {str(name): str(value) for name, value in json.loads(secret).items()}
    except (ValueError, AttributeError):
        raise Refused("The secret starts like JSON, but is not valid JSON.") from None
