"""A message as JSON for the page. Markdown becomes a tree of elements, so the page never parses HTML."""

from dataclasses import asdict
from functools import cache, lru_cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from bot.json_object import Json
from bot.markdown import harmless, linked
from bot.messages import Message

Element = str | Json


def message(shown: Message) -> Json:
    """Returns a message as JSON. `links` gives each address that may be clicked, with the URL that it opens."""
    links = dict(piece for address in shown.links for piece in linked(address, shown.links))
    return asdict(shown) | {"markdown": elements(shown.markdown) if shown.markdown else [], "links": links}


@lru_cache(maxsize=256)
def elements(markdown: str) -> list[Element]:
    return _inside(SyntaxTreeNode(_parser().parse(harmless(markdown))))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.disable(["link", "image", "autolink", "reference"])


def _inside(node: SyntaxTreeNode) -> list[Element]:
    return [element for child in node.children for element in _elements(child)]


def _elements(node: SyntaxTreeNode) -> list[Element]:
    match node.type:
        case "text":
            return [node.content]
        case "softbreak" | "hardbreak":
            return [{"tag": "br", "children": []}]
        case "code_inline":
            return [{"tag": "code", "children": [node.content]}]
        case "fence" | "code_block":
            return [{"tag": "pre", "children": [node.content.rstrip("\n")]}]
        case "heading":
            return [{"tag": "h4", "children": _inside(node)}]
    if node.type == "inline" or node.hidden:
        return _inside(node)
    element: Json = {"tag": node.tag, "children": _inside(node)}
    if "start" in node.attrs:
        element["start"] = node.attrs["start"]
    if "style" in node.attrs:
        element["align"] = str(node.attrs["style"]).removeprefix("text-align:")
    return [element]
