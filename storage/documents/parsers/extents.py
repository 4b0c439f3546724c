"""The whole extent of a floating box, in words. One corner alone would put it in the wrong place."""

from storage.documents.parsers.archive import Element, attribute, child, tag

_POINT = 12_700  # in Office's units


def in_shares(left: float, top: float, width: float, height: float) -> str:
    return f"{left:.0%} to {left + width:.0%} across and {top:.0%} to {top + height:.0%} down"


def size(extent: Element | None) -> str:
    width, height = _pair(extent, "c")
    return f"{width / _POINT:.0f} pt wide and {height / _POINT:.0f} pt high"


def of_shape(shape: Element) -> str:
    """Describes where a shape lies in its group and on the page, or returns nothing if unknown."""
    if tag(group := shape.getparent()) in ("grpSp", "wgp"):
        inside = _in_group(shape, group)
        return inside and ", which is ".join(filter(None, [inside, _on_page(group)]))
    return _on_page(shape)


def _on_page(shape: Element) -> str:
    anchor = next(
        (one for one in shape.iterancestors() if tag(one) in ("anchor", "wpc", "txbxContent")), None
    )
    if child(anchor, "extent") is None:
        return ""
    parts = [size(child(anchor, "extent"))]
    for name, direction in (("positionH", "across"), ("positionV", "down")):
        origin = attribute(child(anchor, name), "relativeFrom")
        if (offset := child(anchor, name, "posOffset")) is not None:
            parts.append(f"{_number(offset.text or '') / _POINT:.0f} pt {direction} from the {origin}")
        elif (side := child(anchor, name, "align")) is not None:
            parts.append(f"{side.text} of the {origin}")
    return ", ".join(parts)


def _in_group(shape: Element, group: Element) -> str:
    own, frame = child(shape, "spPr", "xfrm"), child(group, "grpSpPr", "xfrm")
    across, down = _pair(child(frame, "chExt"), "c")
    turned = any(attribute(frame, name, "0") not in ("0", "false") for name in ("rot", "flipH", "flipV"))
    if own is None or turned or not (across and down) or tag(group.getparent()) in ("grpSp", "wgp"):
        return ""
    (x, y), (left, top) = _pair(child(own, "off")), _pair(child(frame, "chOff"))
    width, height = _pair(child(own, "ext"), "c")
    return f"{in_shares((x - left) / across, (y - top) / down, width / across, height / down)} its group"


def _pair(element: Element | None, prefix: str = "") -> tuple[int, int]:
    return _number(attribute(element, f"{prefix}x")), _number(attribute(element, f"{prefix}y"))


def _number(text: str) -> int:
    return int(text) if text.strip().removeprefix("-").isdecimal() else 0
