"""A shelf never changes, and neither its index nor its differences go stale."""

from tree.collection import Collection
from tree.nodes import Binding

A, B, C = Binding("a", "geo"), Binding("b", "geo"), Binding("c", "env")
MOVED = Binding("a", "env")


def test_put_replaces_by_id_and_leaves_the_original_alone():
    collection = Collection([A, B])
    assert list(collection.put(MOVED, C)) == [MOVED, B, C]
    assert list(collection) == [A, B]


def test_drop_goes_by_id_and_ignores_what_is_absent():
    collection = Collection([A, B])
    assert list(collection.drop(MOVED, C)) == [B]
    assert (len(collection), "a" in collection, collection["a"], collection.get("c")) == (2, True, A, None)


def test_a_changed_shelf_has_its_own_index():
    collection = Collection([A, B])
    assert (list(collection.at("geo")), list(collection.at("env"))) == ([A, B], [])
    assert (list(collection.put(MOVED).at("geo")), list(collection.drop(B).at("geo"))) == ([B], [A])


def test_a_view_is_built_once_and_survives_an_empty_change():
    collection = Collection([A])
    assert collection.view(list) is collection.put().drop().view(list)


def test_since_lists_what_came_and_what_went():
    old = Collection([A, B])
    assert Collection([MOVED, C]).since(old) == ([MOVED, C], [A, B])
    assert old.put(Binding("a", "geo")).since(old) == old.since(old) == ([], [])


def test_a_remembered_difference_is_that_of_the_same_two_collections():
    first, second, new = Collection([A, B]), Collection([MOVED, C]), Collection([MOVED, B])
    new.since(first)[0].clear()
    found = [new.since(old) for old in (first, second, first)]
    assert found == [([MOVED], [A]), ([B], [C]), ([MOVED], [A])]


def test_equality_ignores_order():
    assert Collection([A, B]) == Collection([B, A]) != Collection([MOVED, B])
