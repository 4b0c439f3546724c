"""Google Drive's API v3, for service accounts that are members of shared drives."""

import io
import json
import re
import secrets
import time
import zipfile
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fakes.drives.server import Answer, FakeStorage, stamp

GOOGLE, OFFICE = "application/vnd.google-apps.", "application/vnd.openxmlformats-officedocument."
EXPORTS = {
    "document": f"{OFFICE}wordprocessingml.document",
    "spreadsheet": f"{OFFICE}spreadsheetml.sheet",
    "presentation": f"{OFFICE}presentationml.presentation",
    "drawing": "application/pdf",
}
MAX_EXPORT_BYTES = 10 * 1024 * 1024
TEXT = r"'(?:[^'\\]|\\['\\])*'"
QUERY = re.compile(
    rf"'(\w+)' in parents( and trashed = false)?(?: and \((name = {TEXT}(?: or name = {TEXT})*)\))?"
)


@cache
def _key():
    return rsa.generate_private_key(65537, 2048)


class FakeDrive(FakeStorage):
    """A `kind` of document, spreadsheet or presentation is Google's own, and its `data` is what it exports as.

    An export that is a zip has other bytes each time.
    """

    def __enter__(self):
        self.accounts, self.uploads, self.exports = {}, {}, 0
        self.members = True  # or else only the folders in a drive are shared with the accounts
        self.link_origin = super().__enter__().url
        return self

    def root(self, path):
        """The storage_root of a folder."""
        return f"gdrive://{self.add(path.rstrip('/') + '/').id}"

    def secret(self, *drives):
        """The key file of a new service account that is a member of these shared drives, or of all."""
        self.accounts[email := f"a{secrets.token_hex(4)}@acme.iam.gserviceaccount.com"] = drives
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        key = {"type": "service_account", "project_id": "acme", "client_email": email}
        key |= {"private_key": _key().private_bytes(*form).decode(), "token_uri": f"{self.url}/unused/token"}
        return json.dumps(key, indent=2)

    def shortcut(self, path, target):
        return self.add(path, self.find(target).id, "shortcut", again=True)

    def error(self, status, reason):
        return Answer(status, {"error": {"code": status, "errors": [{"reason": reason}], "message": reason}})

    def sign_in(self, request, form):
        self.require(request.path == "/token", "The key file chose where to sign in")
        self.require(form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer", "Not a JWT grant")
        audience, timeless = "https://oauth2.googleapis.com/token", {"verify_iat": False, "verify_exp": False}
        try:
            claims = jwt.decode(
                form["assertion"], _key().public_key(), ["RS256"], timeless, audience=audience
            )
        except jwt.PyJWTError:
            claims = {}
        if claims.get("iss") not in self.accounts:
            return Answer(400, {"error": "invalid_grant"})
        self.require(0 < claims["exp"] - claims["iat"] <= 3600 and "sub" not in claims, "Bad claims")
        self.require(claims["scope"] == "https://www.googleapis.com/auth/drive", "invalid_scope")
        return self.new_token(claims["iss"])

    def route(self, request, account):
        if request.method != "GET" and self.read_only:
            return self.error(403, "insufficientFilePermissions")
        uploading, _, path = request.path.partition("/drive/v3/")
        match request.method, path.split("/"):
            case "GET", ["drives", id]:
                return Answer(200, {"id": self._drive(account, id).id})
            case "GET", ["changes", "startPageToken"]:
                self._scope(request, account)
                return Answer(200, {"startPageToken": str(len(self.log))})
            case "GET", ["changes"]:
                return self._changes(request, account)
            case "GET", ["files"]:
                return self._list(request, account)
            case "GET", ["files", id]:
                return self._get(request, self._seen(request, account, id))
            case "GET", ["files", id, "export"]:
                return self._export(request, self._seen(None, account, id))
            case "PUT", ["files"] if uploading:
                node, first = self.uploads.pop(request.query["upload_id"])
                return Answer(200, _only(self._json(self._put(node, first, request.body)), first))
            case (("POST" | "PATCH"), ["files", *id]):
                node = self._seen(request, account, id[0] if id else json.loads(request.body)["parents"][0])
                if not uploading:
                    return Answer(200, _only(self._json(self._put(node, request, None)), request))
                self.require(request.query.get("uploadType") == "resumable", "Not a resumable upload")
                self.uploads[key := secrets.token_hex(8)] = node, request
                return Answer(200, Location=f"{self.link_origin}/upload/drive/v3/files?upload_id={key}")
        return self.require(False, f"Drive has no {request.method} {path}")

    def _may_see(self, account, top):
        return not self.accounts[account] or top.name in self.accounts[account]

    def _seen(self, request, account, id):
        """To a client that does not say that it knows of shared drives, nothing in one exists."""
        node, knows = self.nodes.get(id), not request or request.query.get("supportsAllDrives") == "true"
        if not (node and knows and self._may_see(account, node.top)):
            raise self.error(404, "notFound")
        return node

    def _drive(self, account, id):
        if not self.members:
            raise self.error(404, "notFound")
        return self._seen(None, account, id)

    def _scope(self, request, account):
        """The shared drives that a listing covers."""
        self.require(request.query.get("supportsAllDrives") == "true", "supportsAllDrives is missing")
        if "driveId" in request.query:
            return [self._drive(account, request.query["driveId"])]
        return [top for top in self.tops.values() if self._may_see(account, top)]

    def _page_size(self, request):
        self.require(request.query.get("includeItemsFromAllDrives") == "true", "Shared drives are left out")
        self.require(0 < (size := int(request.query.get("pageSize", 100))) <= 1000, "Invalid pageSize")
        return min(size, self.page_size)

    def _list(self, request, account):
        self.require(query := QUERY.fullmatch(request.query["q"]), f"Invalid query: {request.query['q']}")
        self.require((request.query.get("corpora") == "drive") == ("driveId" in request.query), "Bad corpora")
        folder = self._seen(request, account, query[1])
        names = [re.sub(r"\\(.)", r"\1", text[1:-1]).lower() for text in re.findall(TEXT, query[3] or "")]
        found = list(folder.children.values()) if folder.top in self._scope(request, account) else []
        if query[2]:
            found = [] if folder.gone else [node for node in found if not node.deleted]
        found = [node for node in found if not names or node.name.lower() in names]
        start = int(request.query.get("pageToken", 0))
        end = start + self._page_size(request)
        page = {"files": [_only(self._json(node), request) for node in found[start:end]]}
        return Answer(200, page | _only({"nextPageToken": str(end)} if end < len(found) else {}, request))

    def _changes(self, request, account):
        tops, start = self._scope(request, account), int(request.query["pageToken"])
        if self.no_feed:
            return self.error(403, "forbidden")
        if start < self.oldest_change:
            return self.error(400, "invalid")
        end, changes = min(start + self._page_size(request), len(self.log)), {}
        for node in (node for where, node in self.log[start:end] if where in tops):
            if node.parent is None:
                changes[node.id] = {"removed": False}  # of the shared drive, which has no fileId
            elif node.top in tops:
                changes[node.id] = {
                    "fileId": node.id,
                    "removed": False,
                    "file": _only(self._json(node), request),
                }
            else:
                changes[node.id] = {"fileId": node.id, "removed": True}
        token = "nextPageToken" if end < len(self.log) else "newStartPageToken"
        return Answer(200, _only({"changes": list(changes.values()), token: str(end)}, request))

    def _get(self, request, node):
        if request.query.get("alt") != "media":
            return Answer(200, _only(self._json(node), request))
        self.require(node.kind == "file", "fileNotDownloadable")
        return Answer(200, node.data)

    def _export(self, request, node):
        self.require(request.query["mimeType"] == EXPORTS.get(node.kind), "fileNotExportable")
        if len(node.data) > MAX_EXPORT_BYTES:
            return self.error(403, "exportSizeLimitExceeded")
        self.exports += 1
        return Answer(200, _packed_anew(node.data, self.exports) if node.data[:2] == b"PK" else node.data)

    def _put(self, node, request, data):
        """A name that is taken is no obstacle."""
        asked = json.loads(request.body)
        if request.method == "POST":
            self.require(node.kind == "folder", "The parent is not a folder")
            is_folder = asked.get("mimeType") == f"{GOOGLE}folder"
            return self.make(node, asked["name"], "folder" if is_folder else "file", data or b"")
        if asked.get("trashed"):
            self.delete(node)
        elif data is not None:
            self.write(node, data)
        return node

    def _json(self, node):
        found = {"id": node.id, "name": node.name, "driveId": node.top.id, "trashed": node.gone}
        found |= {"createdTime": stamp(node.created), "modifiedTime": stamp(node.modified)}
        found["webViewLink"] = f"https://drive.google.com/file/d/{node.id}/view?usp=drivesdk"
        if node.parent:
            found["parents"] = [node.parent.id]
        if node.kind == "file":
            return found | {"mimeType": "application/octet-stream", "size": str(len(node.data))}
        return found | {"mimeType": GOOGLE + node.kind}


def _packed_anew(data, count):
    """The same parts in another order, with other dates on them and in the document's properties."""
    now = 1_800_000_000 + 2 * count
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in sorted(old.namelist(), reverse=count % 2):
            part = (
                re.sub(rb"[^<>]*(?=</dcterms:)", stamp(now).encode(), old.read(name))
                if "core" in name
                else old.read(name)
            )
            new.writestr(zipfile.ZipInfo(name, time.gmtime(now)[:6]), part, zipfile.ZIP_DEFLATED)
    return file.getvalue()


@cache
def _fields(asked):
    return set(re.findall(r"\w+", asked))


def _only(resource, request):
    """Drive returns only the fields that are asked for."""
    wanted = _fields(request.query.get("fields", "id,name,mimeType,nextPageToken"))
    return {name: value for name, value in resource.items() if name in wanted}
