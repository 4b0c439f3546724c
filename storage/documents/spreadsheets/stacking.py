"""Refuses to stack tables by place when their headings show that the columns are in another order."""

import duckdb

from storage.documents.spreadsheets import quoted
from storage.documents.spreadsheets.lineage import Node
from storage.documents.spreadsheets.selects import Select, selects
from tree.errors import Refused


def check(db: duckdb.DuckDBPyConnection, query: Node) -> None:
    """Whoever names the columns on both sides has chosen their order."""
    for node, ctes, added in selects(query, [], []):
        if node.get("setop_type", "UNION_BY_NAME") == "UNION_BY_NAME" or not _has_star(node):
            continue
        select = Select(db, node, ctes, added)
        seen: dict[str, list[tuple[int, bool]]] = {}
        for side in node["children"]:
            is_starred = _has_star(side)
            for at, name in enumerate(_columns(select, side), 1):
                places = seen.setdefault(name.lower(), [])
                if other := next((one for one, star in places if one != at and (star or is_starred)), 0):
                    by_name = f"UNION{' ALL' if node['setop_all'] else ''} BY NAME, or "
                    raise Refused(
                        f"{quoted(name)} is column {other} of one table and column {at} of another, "
                        f"and {node['setop_type']} pairs columns by their place.",
                        f"Use {by_name if node['setop_type'] == 'UNION' else ''}the columns' names in place of *.",
                    )
                places.append((at, is_starred))


def _has_star(query: Node) -> bool:
    is_own = any(one["class"] == "STAR" for one in query.get("select_list", ()))
    return is_own or any(map(_has_star, query.get("children", ())))


def _columns(select: Select, side: Node) -> list[str]:
    try:
        described = select.db.execute(f"DESCRIBE {select.start} FROM ({select.sql(**side)})")
    except (duckdb.BinderException, duckdb.CatalogException):  # it needs the query around it, or is faulty
        return []
    return [name for name, *_ in described.fetchall()]
