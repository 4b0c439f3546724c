"""Writes SmartArt as an outline. The file stores items in the order they were made, so its links give the order."""

from collections.abc import Callable, Iterator

from storage.documents.parsers.archive import Element, attribute, below, child
from storage.documents.parsers.indents import labelled
from storage.documents.parsers.text_marks import marked

_LINK_LABELS = {"parTransId": "on the link from its parent", "sibTransId": "on the link to the next"}


def outline(model: Element, paragraphs: Callable[[Element | None], list[str]]) -> str:
    """Writes each item after its parent, or nothing if no item has text. `paragraphs` reads an item's text."""
    points = {attribute(one, "modelId"): one for one in below(model, "pt")}
    texts = {name: _on_one_line(paragraphs(child(one, "t"))) for name, one in points.items()}
    if not any(texts.values()):
        return ""
    items = []
    for link, depth, has_children in _in_order(model, points):
        name = attribute(link, "destId")
        parts = [texts.pop(name, "") or ("[no text]" if has_children else "")]
        if parts[0] and attribute(points.get(name), "type") == "asst":
            parts.append("[assistant]")
        parts += [marked(label, texts.pop(attribute(link, key), "")) for key, label in _LINK_LABELS.items()]
        if text := " ".join(filter(None, parts)):
            items.append(labelled(depth, text))
    items += [marked("place unknown", text) for text in texts.values() if text]
    return f"[diagram, as an outline without its shapes and arrows: {' / '.join(items)}]"


def _on_one_line(paragraphs: list[str]) -> str:
    return " ¶ ".join(line.strip() for one in paragraphs for line in one.split("\n") if line.strip())


def _in_order(model: Element, points: dict[str, Element]) -> Iterator[tuple[Element, int, bool]]:
    """Yields the link to each item, depth first, with the item's depth and whether it has children."""
    links: dict[str, list[Element]] = {}  # by parent, last child first
    for link in sorted(below(model, "cxn"), key=lambda one: int(attribute(one, "srcOrd", "0")), reverse=True):
        if attribute(link, "type", "parOf") == "parOf":
            links.setdefault(attribute(link, "srcId"), []).append(link)
    roots = [name for name, one in points.items() if attribute(one, "type") == "doc"]
    waiting = [(link, 0) for root in roots for link in links.pop(root, [])]
    while waiting:
        link, depth = waiting.pop()
        children = links.pop(attribute(link, "destId"), [])  # taken once, so a loop of links ends
        yield link, depth, bool(children)
        waiting += [(one, depth + 1) for one in children]
