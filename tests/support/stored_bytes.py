"""Searches every byte that Loadpath stores. It asks the database for its tables, so a new one is searched too."""

import binascii
import io
import re
import subprocess
import zipfile
import zlib
from base64 import b64decode
from contextlib import closing, suppress

from sqlalchemy import MetaData

from tests.support.world import database_of

_BASE_64 = re.compile(rb"[A-Za-z0-9+/]{24,}={0,2}")


def forms(data, depth=3):
    """The bytes, and whatever is zipped, compressed or in base 64 within them."""
    yield data
    inner = []
    with suppress(zipfile.BadZipFile, zlib.error, ValueError), zipfile.ZipFile(io.BytesIO(data)) as archive:
        inner += map(archive.read, archive.namelist())
    with suppress(zlib.error):
        inner.append(zlib.decompress(data, wbits=47))
    for run in _BASE_64.findall(data):
        with suppress(binascii.Error):
            inner.append(b64decode(run))
    for one in inner if depth else ():
        yield from forms(one, depth - 1)


def columns(home):
    """Each value of each column, as bytes."""
    with closing(database_of(home)) as database, database.transaction(writes=False) as tx:
        (schema := MetaData()).reflect(tx.connection)
        for table in schema.tables.values():
            for row in tx.execute(table.select()).all():
                for column, value in zip(table.columns, row, strict=True):
                    yield str(column), value if isinstance(value, bytes) else str(value).encode()


def files(home):
    """Each file in the home, with its name. The database's own are among them."""
    for path in filter(lambda path: path.is_file(), home.rglob("*")):
        place = str(path.relative_to(home))
        yield place, place.encode() + b" " + _read(path)


def _read(path):
    """Closing a file drops this process's locks on it, so SQLite's are read by another."""
    if path.name.startswith("loadpath."):
        return subprocess.run(["cat", path], capture_output=True).stdout
    return path.read_bytes()


def places_of(home, marker):
    """For each word that starts with the marker, the columns and files that hold it."""
    pattern, found = re.compile(rb"%b[a-z]*" % marker.encode(), re.IGNORECASE), {}
    for place, data in (*columns(home), *files(home)):
        for form in forms(data, 0 if place.startswith("loadpath.") else 3):
            for word in pattern.findall(form):
                found.setdefault(word.decode().lower(), set()).add(place)
    return found
