"""Photos and scanned images: upright, shrunk, and without their metadata."""

import io

from pi_heif import register_heif_opener
from PIL import Image, ImageOps

from storage import file_limits
from storage.documents.pages import Document, Page, Sight
from tree.errors import Refused

_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "HEIF")

Image.init()
Image.MAX_IMAGE_PIXELS = None
register_heif_opener(decode_threads=1)


def parse(data: bytes) -> Document:
    """Gives a page for each frame of a TIFF. Other formats' further frames are previews or animation."""
    image = _open(data)
    count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    return Document(
        [Page("a picture", "", sights=(Sight("", (), index),), picture=True) for index in range(count)], []
    )


def render(data: bytes, index: int) -> bytes:
    opened = _open(data)
    if index:
        opened.seek(index)
    opened.draft("RGB", (file_limits.PHOTO_SIDE, file_limits.PHOTO_SIDE))
    image = ImageOps.exif_transpose(opened)
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda level: level / 256)
    image = image.convert("RGBA")
    image.thumbnail((file_limits.PHOTO_SIDE, file_limits.PHOTO_SIDE))
    # A new image holds pixels only: no position, camera or comment.
    plain, saved = Image.new("RGB", image.size, "white"), io.BytesIO()
    plain.paste(image, mask=image)
    plain.save(saved, "JPEG", quality=88)
    return saved.getvalue()


def _open(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=_FORMATS)
    if image.width * image.height > file_limits.MAX_PIXELS:
        raise Refused(
            f"it has over {file_limits.MAX_PIXELS // 1_000_000} megapixels.", "Send a smaller copy."
        )
    return image
