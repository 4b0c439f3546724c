"""One module for each format, with `parse(data)` and, for pictures, `render(data, indexes)`."""

from tree.errors import Refused

VERSION = 2  # part of the cache's keys: raise it when a parser's output changes

_KINDS = {
    "delimited": "csv tsv",
    "workbook": "xlsx xlsm xltx xlsb xls ods",
    "word": "docx",
    "pdf": "pdf",
    "photo": "jpg jpeg png gif webp bmp tif tiff heic heif",
}
_UNREAD = {
    "Save it as DOCX or PDF.": "doc docm dot dotx odt rtf pages msg",
    "Export it as PDF.": "ppt pptx odp dwg dgn rvt vsd vsdx numbers",
    "Unpack it first.": "zip 7z rar gz tar kmz",
    "Text, CSV, workbooks, DOCX, PDF and photos can be.": "mp3 m4a wav mp4 mov avi exe dll mdb accdb laz shp",
}


def kind_of(name: str) -> str:
    """Instruments write text under any extension, so an unknown one is read as text."""
    extension = name.rpartition(".")[2].strip().lower() if "." in name else ""
    for remedy, extensions in _UNREAD.items():
        if extension in extensions.split():
            raise Refused(f"{name} is not in a format that can be read.", remedy)
    return next((kind for kind, extensions in _KINDS.items() if extension in extensions.split()), "text")
