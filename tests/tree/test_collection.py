"""A shelf never changes, and neither its index nor its differences go stale."""

from tree.collection import Shelf
from tree.nodes import Binding

A, B, C = Binding("a", "geo"), Binding("b", "geo"), Binding("c", "env")
MOVED = Binding("a", "env")


def test_put_replaces_by_id_and_leaves_the_original_alone():
    shelf = Shelf([A, B])
    assert list(shelf.put(MOVED, C)) == [MOVED, B, C]
    assert list(shelf) == [A, B]


def test_drop_goes_by_id_and_ignores_what_is_absent():
    shelf = Shelf([A, B])
    assert list(shelf.drop(MOVED, C)) == [B]
    assert (len(shelf), "a" in shelf, shelf["a"], shelf.get("c")) == (2, True, A, None)


def test_a_changed_shelf_has_its_own_index():
    shelf = Shelf([A, B])
    assert (list(shelf.at("geo")), list(shelf.at("env"))) == ([A, B], [])
    assert (list(shelf.put(MOVED).at("geo")), list(shelf.drop(B).at("geo"))) == ([B], [A])


def test_a_view_is_built_once_and_survives_an_empty_change():
    shelf = Shelf([A])
    assert shelf.view(list) is shelf.put().drop().view(list)


def test_since_lists_what_came_and_what_went():
    old = Shelf([A, B])
    assert Shelf([MOVED, C]).since(old) == ([MOVED, C], [A, B])
    assert old.put(Binding("a", "geo")).since(old) == old.since(old) == ([], [])


def test_equality_ignores_order():
    assert Shelf([A, B]) == Shelf([B, A]) != Shelf([MOVED, B])
