"""RTF's syntax: nested groups of control words and bytes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(rb"\\([a-zA-Z]+)(-?\d+)? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}]+)", re.DOTALL)

Word = tuple[str, int | None]


@dataclass
class Group:
    name: str = ""  # its first word
    optional: bool = False  # it starts with \*, so a reader that does not know it may skip it
    items: "list[Group | Word | bytes]" = field(default_factory=list)

    def groups(self, name: str) -> "Iterator[Group]":
        """Yields the groups of this name at any depth, but none inside another of them."""
        for item in self.items:
            if isinstance(item, Group):
                yield from [item] if item.name == name else item.groups(name)

    def words(self) -> dict[str, int | None]:
        return dict(item for item in self.items if isinstance(item, tuple))

    def raw(self) -> bytes:
        return b"".join(item for item in self.items if isinstance(item, bytes))


def groups_of(data: bytes) -> Group:
    stack, at = [Group()], data.index(b"{\\rtf")
    while token := _TOKEN.match(data, at):
        word, digits, code, symbol, brace, text = token.groups()
        at, group = token.end(), stack[-1]
        if brace == b"{":
            stack.append(Group())
            group.items.append(stack[-1])
        elif brace:
            if len(stack) > 2:
                stack.pop()
            elif data.find(b"\\par", at) < 0:  # or else the brace is a stray one
                return group
        elif word == b"bin":
            size = max(int(digits or 0), 0)
            group.items.append(data[at : at + size].hex().encode())
            at += size
        elif symbol == b"*":
            group.optional = group.optional or not group.items
        elif word or (symbol and symbol not in b"\\{}"):
            name = (word or symbol).decode("latin-1")
            group.name = group.name if group.items else name
            group.items.append((name, int(digits) if digits else None))
        elif plain := bytes.fromhex(code.decode()) if code else symbol or text.translate(None, b"\r\n\0"):
            group.items.append(plain)
    stack[1].items.append(b" [not read: the end of the file, which may be cut off]")
    return stack[1]
