"""A folder in Google Drive, or a shared drive, as a service account sees it."""

import mimetypes
import re
import threading
from contextlib import suppress
from datetime import datetime
from functools import cached_property, lru_cache

from storage.file_paths import is_protected
from storage.folders.backends.base import Changed, Entry, NoRoot, Options, Parts, Trouble, os_errors
from storage.folders.backends.drive_names import may_be_made_up, names_of, plain_name, untagged
from storage.folders.backends.google_api import API, GoogleApi
from storage.folders.backends.items import ItemBackend
from storage.folders.backends.office_copies import without_export_marks
from storage.folders.backends.remembered import Expired, Item, Page
from storage.folders.backends.web_api import Json, Rejected, missing_as
from tree.errors import Refused

_GOOGLE = "application/vnd.google-apps."
_OFFICE = "application/vnd.openxmlformats-officedocument."
_FOLDER = f"{_GOOGLE}folder"
# Office formats keep every sheet, table and note. Google's CSV has only the first sheet.
_EXPORTS = {"document": ".docx", "spreadsheet": ".xlsx", "presentation": ".pptx", "drawing": ".pdf"}
_TYPES = {
    ".docx": f"{_OFFICE}wordprocessingml.document",
    ".xlsx": f"{_OFFICE}spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}presentationml.presentation",
    ".pdf": "application/pdf",
}
_FILES = "/drive/v3/files"
_FIELDS = "id,name,mimeType,parents,size,modifiedTime,trashed"
_SHARED = {"supportsAllDrives": "true"}
_LISTED = {**_SHARED, "includeItemsFromAllDrives": "true", "pageSize": "1000"}

_google = lru_cache(maxsize=256)(GoogleApi)
_ADDING = [threading.Lock() for _ in range(64)]  # this process's writers of one name take turns


class GoogleDriveBackend(ItemBackend):
    protocol = "gdrive"
    label = "Google Drive"
    secret_fields = required_fields = ("client_email", "private_key")
    reserved = ("/",)

    _names = staticmethod(names_of)

    def __init__(self, base: str, options: Options) -> None:
        self._id, *self._below = base.partition("://")[2].split("/")
        if not re.fullmatch(r"[A-Za-z0-9_-]+", self._id) or {"", ".", ".."} & set(self._below):
            raise Refused(
                "That is not the address of a Google Drive folder.",
                "Write gdrive://ID, with the id that follows /folders/ in the folder's link.",
            )
        super().__init__(base, options)
        self._api = _google(options.get("url", API), *(options[name] for name in self.secret_fields))

    @classmethod
    def account_options(cls, url: str, region: str) -> Options:
        return {"url": url.rstrip("/")} if url else {}

    @classmethod
    def credentials_in(cls, given: dict[str, str]) -> dict[str, str]:
        """Takes the key file as Google gives it. The addresses in it are not used."""
        if given.get("type") != "service_account" or not all(map(given.get, cls.secret_fields)):
            raise Refused(
                "A Google Drive secret is a service account's key file.", "Give the whole JSON file."
            )
        return {name: given[name] for name in cls.secret_fields}

    def shared_name(self, entry: Entry) -> str:
        return untagged(entry.name, entry.id) if entry.kind == "folder" else ""

    def true_path(self) -> tuple[str, ...]:
        """The id of the highest folder that the account sees, and the names that lead down from it."""
        with os_errors():
            item, names = _item(self._root()), list(self._below)
            while item.parent:
                try:
                    above = _item(self._api.get(f"{_FILES}/{item.parent}", fields=_FIELDS, **_SHARED))
                except FileNotFoundError:
                    break
                beside = names_of(
                    [item, *(one for one in self._namesakes(above.id, plain_name(item)) if one.id != item.id)]
                )
                names.insert(0, next((name for name, one in beside.items() if one.id == item.id), item.name))
                item = above
        return (item.id, *names)

    def top(self) -> Item:
        item: Item | None = _item(self._root())
        for name in self._below:
            item = self._child(item.id, name) if item and item.kind == "folder" else None
        if item is None:
            raise NoRoot("the drive has no such folder, or has two of that name")
        return item

    def latest(self) -> str:
        asked = self._api.get("/drive/v3/changes/startPageToken", **_SHARED, **self._drive)
        return f"{self._drive.get('driveId', '')} {asked['startPageToken']}"

    def changes(self, token: str) -> Page:
        drive, _, place = token.partition(" ")
        if drive != self._drive.get("driveId", ""):  # the folder has been moved to another drive
            raise Expired
        fields = f"nextPageToken,newStartPageToken,changes(fileId,removed,file({_FIELDS}))"
        try:
            page = self._api.get(
                "/drive/v3/changes", pageToken=place, fields=fields, **_LISTED, **self._drive
            )
        except Rejected as error:
            if error.status in (400, 410):
                raise Expired from None
            raise
        items = [
            Item(one["fileId"]) if one.get("removed") or one["file"].get("trashed") else _item(one["file"])
            for one in page["changes"]
            if "fileId" in one  # and not a change to a shared drive itself
        ]
        following = page.get("nextPageToken")
        return Page(items, f"{drive} {following or page['newStartPageToken']}", bool(following))

    def _root(self) -> Json:
        with missing_as("the folder was not found, or is not shared with the storage account"):
            root = self._api.get(f"{_FILES}/{self._id}", fields=f"{_FIELDS},driveId", **_SHARED)
        if root.get("trashed"):
            raise NoRoot("the folder is in the trash")
        return root

    @cached_property
    def _drive(self) -> dict[str, str]:
        return self._api.looked_up(self._id, self._membership)

    def _membership(self) -> dict[str, str]:
        """Only a member of a shared drive may ask about the drive. Others ask about what is shared with them."""
        if drive := self._root().get("driveId"):
            with suppress(FileNotFoundError, PermissionError):
                return {"driveId": self._api.get(f"/drive/v3/drives/{drive}", fields="id")["id"]}
        return {}

    def _children(self, folder: str, *names: str) -> list[Item]:
        """All of them or those with one of these names, oldest first."""
        query = f"{_quoted(folder)} in parents and trashed = false"
        if names:
            query += " and (" + " or ".join(f"name = {_quoted(name)}" for name in names) + ")"
        fields = f"nextPageToken,incompleteSearch,files({_FIELDS},createdTime)"
        asked = {"q": query, "fields": fields, "corpora": "drive" if self._drive else "user"}
        found: dict[str, Json] = {}
        while True:
            page = self._api.get(_FILES, **asked, **_LISTED, **self._drive)
            if page.get("incompleteSearch"):
                raise Trouble("Google listed only part of it")
            found |= {one["id"]: one for one in page["files"]}
            if not page.get("nextPageToken"):
                break
            asked["pageToken"] = page["nextPageToken"]
        by_age = sorted(found.values(), key=lambda one: (one["createdTime"], one["id"]))
        return [_item(one)._replace(parent=folder) for one in by_age]

    def _namesakes(self, folder: str, name: str) -> list[Item]:
        stem, dot, ending = name.rpartition(".")
        asked = (name, stem) if stem and dot + ending in _TYPES else (name,)
        listed = self._children(folder) if may_be_made_up(name) else self._children(folder, *asked)
        return [item for item in listed if item.kind != "other" and plain_name(item) == name]

    def _child(self, folder: str, name: str) -> Item | None:
        items = self._children(folder) if may_be_made_up(name) else self._namesakes(folder, name)
        if len(items) > 1 and is_protected(name):
            raise Trouble("two files have that name")
        return names_of(items).get(name)

    def _download(self, file: Item, most: int) -> bytes:
        if file.export:
            data = self._api.download(f"{_FILES}/{file.id}/export", most, mimeType=_TYPES[file.export])
            return without_export_marks(data)[:most] if len(data) < most else data
        return self._api.download(f"{_FILES}/{file.id}", most, alt="media", **_SHARED)

    def _add_file(self, folder: str, name: str, data: bytes) -> Item:
        with _ADDING[hash((folder, name)) % len(_ADDING)]:
            if self._namesakes(folder, name):
                raise FileExistsError
            ending = f".{name.rpartition('.')[2].lower()}"
            type = _TYPES.get(ending) or mimetypes.types_map.get(ending, "application/octet-stream")
            ours = self._upload("POST", _FILES, {"name": name, "parents": [folder], "mimeType": type}, data)
            if self._first(folder, name, ours).id != ours.id:
                raise FileExistsError
            return ours

    def _add_folder(self, folder: str, name: str) -> Item:
        with _ADDING[hash((folder, name)) % len(_ADDING)]:
            there = [item for item in self._namesakes(folder, name) if item.kind == "folder"]
            if len(there) > 1:
                raise Trouble("two folders on the way have one name, so rename one")
            if there:
                return there[0]
            asked = {"name": name, "parents": [folder], "mimeType": _FOLDER}
            made = self._api.call("POST", _FILES, json=asked, params={"fields": _FIELDS, **_SHARED})
            return self._first(folder, name, _item(made.json()))

    def _first(self, folder: str, name: str, ours: Item) -> Item:
        """Drive cannot refuse a name that is taken. So of two who wrote at once, the later takes its own back."""
        first = next((item for item in self._namesakes(folder, name) if item.kind == ours.kind), ours)
        if first.id != ours.id:
            self._trash(ours)
        return first

    def _link(self, file: Item) -> str:
        return str(self._api.get(f"{_FILES}/{file.id}", fields="webViewLink", **_SHARED)["webViewLink"])

    def _replace(self, parts: Parts, old: bytes, data: bytes | None) -> None:
        if self.read_whole(parts) != old:
            raise Changed
        with os_errors():
            file = self._file(parts)
            if data is None:
                self._trash(file)
            elif file.export:
                raise Trouble("it is a Google document, which Loadpath does not rewrite")
            else:
                self._remembered.note(self._upload("PATCH", f"{_FILES}/{file.id}", {}, data))

    def _remove(self, parts: Parts) -> None:
        with os_errors():
            for item in self._namesakes(self._folder(parts[:-1]).id, parts[-1]):
                if item.kind == "file":
                    self._trash(item)

    def _trash(self, item: Item) -> None:
        self._api.call("PATCH", f"{_FILES}/{item.id}", json={"trashed": True}, params=_SHARED)
        self._remembered.note(Item(item.id))

    def _upload(self, method: str, path: str, about: Json, data: bytes) -> Item:
        """A resumable upload takes any size, and shows no file until the last byte is there."""
        params = {"uploadType": "resumable", "fields": _FIELDS, **_SHARED}
        session = self._api.call(method, f"/upload{path}", json=about, params=params).location
        return _item(self._api.call("PUT", session, content=data).json())


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _item(given: Json) -> Item:
    """Shortcuts, and what Google does not export, such as forms, are neither file nor folder."""
    item, type = Item(given["id"], (given.get("parents") or [""])[0], given["name"]), given["mimeType"]
    if type == _FOLDER:
        return item._replace(kind="folder")
    export = _EXPORTS.get(type.removeprefix(_GOOGLE), "")
    if type.startswith(_GOOGLE) and not export:
        return item
    size = int(given.get("size", 0))
    modified = datetime.fromisoformat(given["modifiedTime"]).timestamp()
    # An export's size is not known, and a size of nothing would mean that there is nothing to read.
    return item._replace(kind="file", size=max(size, 1) if export else size, modified=modified, export=export)
