"""Writes a compound file, the container of MSG and of locked Office files, with small streams only."""

import struct

_END, _FREE, _TABLE = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD


def compound(tree):
    """`tree` has bytes for a stream, and another such dict for a storage."""
    entries, small, small_table = [], bytearray(), []

    def add(name, content, kind):
        entry = {"name": name, "kind": kind, "next": _FREE, "child": _FREE, "start": 0, "size": 0}
        entries.append(entry)
        if kind == 2:
            entry.update(start=_chain(small_table, len(content), 64), size=len(content))
            small.extend(_padded(content, 64))
            return entry
        holder, link = entry, "child"
        for inner, value in content.items():
            holder[link] = len(entries)
            holder, link = add(inner, value, 1 if isinstance(value, dict) else 2), "next"
        return entry

    root, table = add("Root Entry", tree, 5), [_TABLE]
    root.update(start=_chain(table, len(small), 512), size=len(small))
    sections = [bytes(small), _numbers(small_table), b"".join(map(_entry, entries))]
    small_start, directory = (_chain(table, len(section), 512) for section in sections[1:])
    counts = (0, 1, directory, 0, 4096, small_start, len(sections[1]) // 512, _END, 0)
    head = struct.pack("<8s16x5H6x9I", bytes.fromhex("d0cf11e0a1b11ae1"), 0x3E, 3, 0xFFFE, 9, 6, *counts)
    return (head + bytes(4)).ljust(512, b"\xff") + b"".join(
        _padded(one, 512) for one in (_numbers(table), *sections)
    )


def _chain(table, size, sector):
    start = len(table)
    table += [*range(start + 1, start + -(-size // sector)), _END]
    return start


def _padded(data, sector):
    return data + bytes(-len(data) % sector)


def _numbers(table):
    return struct.pack(f"<{len(table)}I", *table) + b"\xff" * (-4 * len(table) % 512)


def _entry(entry):
    name = f"{entry['name']}\0".encode("utf-16-le")
    places = (_FREE, entry["next"], entry["child"], entry["start"], entry["size"])
    return struct.pack("<64sHBB3I36xIQ", name, len(name), entry["kind"], 1, *places)
