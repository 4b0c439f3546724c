"""Builds documents whose text has a colour, a line or a style."""

from storage.documents.parsers import choose_parser, kind_of
from tests.support import sample_files


def read(name, data):
    return "\n".join(page.text for page in choose_parser.parse(data, kind_of(name)).pages)


def opendocument(styles, body):
    """With no `mimetype`, which the standard allows."""
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{urn}:{name}:1.0"' for name in ("office", "table", "text", "style"))
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body>{body}</office:body></office:document-content>"
    )
    return sample_files.zipped({"META-INF/manifest.xml": "<manifest/>", "content.xml": content})
