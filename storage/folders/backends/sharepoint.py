"""A SharePoint library. It is only read, since msgraphfs has no write that is sure not to overwrite."""

from typing import Self

from storage.folders.backends.base import Options
from storage.folders.backends.remote import RemoteBackend


class SharePointBackend(RemoteBackend):
    protocol = "msgd"
    label = "SharePoint"
    extra = "sharepoint"
    secret_fields = required_fields = ("client_id", "client_secret", "tenant_id")
    reserved = ("%", "#", "?", ":")  # msgraphfs does not escape them
    can_create = can_replace = False

    @classmethod
    def at(cls, root: str, options: Options) -> Self:
        return cls(root.rstrip("/"), options)
