"""One module for each kind of file, with `parse(data)` and, if it holds other files or pictures, `member(data, key)`.

Every reader gives what a person would see, or marks the place of what it left out.
"""

from functools import cache
from hashlib import sha256
from pathlib import Path

from tree.errors import Refused

_KINDS = {
    "delimited": "csv tsv",
    "workbook": "xlsx xlsm xltx xltm xlsb xls xlt ods ots",
    "word": "docx docm dotx dotm",
    "doc": "doc dot",
    "rtf": "rtf",
    "opendocument": "odt ott odp",
    "slides": "pptx pptm ppsx potx",
    "html": "html htm",
    "pdf": "pdf",
    "photo": "jpg jpeg png gif webp bmp tif tiff heic heif",
    "eml": "eml mht mhtml",
    "msg": "msg",
    "zipped": "zip",
}
_UNREAD = {
    "Save it as PPTX or PDF.": "ppt pps",
    "Export it as PDF.": "pages numbers dwg dgn rvt vsd vsdx odg xps pub one emf wmf",
    "Unpack it first, or send a ZIP.": "7z rar gz tar kmz",
    "Save the messages one by one.": "pst ost mbox",
    "Documents, workbooks, mail, text and photos can be.": "mp3 m4a wav mp4 mov avi exe dll mdb accdb laz shp",
}
_HOLD_ANY_KIND = ("eml", "msg", "zipped")


def kind_of(name: str) -> str:
    """Returns the kind of file by its extension. An unknown one is text, as instruments use any."""
    extension = name.rpartition(".")[2].strip().lower() if "." in name else ""
    for remedy, extensions in _UNREAD.items():
        if extension in extensions.split():
            raise Refused(f"{name} is not in a format that can be read.", remedy)
    return next((kind for kind, extensions in _KINDS.items() if extension in extensions.split()), "text")


def modules(kind: str) -> list[str]:
    """Lists the modules that reading a file of this kind is likely to need."""
    return [f"{__name__}.{one}" for one in (_KINDS if kind in _HOLD_ANY_KIND else [kind])]


@cache
def version() -> str:
    """Returns a digest of the parsers' source for the cache's keys, so any change empties the cache."""
    here = Path(__file__).parent
    sources = [*sorted(here.rglob("*.py")), here.with_name("pages.py"), here.parents[1] / "file_limits.py"]
    return sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
