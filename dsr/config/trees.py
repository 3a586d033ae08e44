"""Settings as nested dicts."""

from collections.abc import Iterator
from typing import Any

Tree = dict[str, Any]
Place = tuple[str, ...]
LITERAL_KEYS = ("kwargs", "params")
"""Under these, a dot in a key is part of its name."""


def leaves(tree: Tree, above: Place = ()) -> Iterator[tuple[Place, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, (*above, key))
        else:
            yield (*above, key), value


def dotted(place: Place) -> str:
    return ".".join(map(str, place))


def flatten(tree: Tree) -> dict[str, Any]:
    """Nested settings under their dotted keys."""
    return {dotted(place): value for place, value in leaves(tree)}


def put(tree: Tree, place: Place, value: Any) -> None:
    """Set one value. An empty dict leaves an existing section as it is."""
    key, node = place[0], tree.get(place[0])
    if len(place) == 1:
        if not (value == {} and isinstance(node, dict)):
            tree[key] = {} if value == {} else value
    elif isinstance(node, list) and place[1:] in [(str(index),) for index in range(len(node))]:
        tree[key] = [value if str(index) == place[1] else entry for index, entry in enumerate(node)]
    else:
        tree[key] = node if isinstance(node, dict) else {}
        put(tree[key], place[1:], value)


def nest(tree: Tree) -> Tree:
    """`{"env.rooms": 2}` as `{"env": {"rooms": 2}}`."""
    nested: Tree = {}
    for place, value in leaves(tree):
        keys: list[str] = []
        for key in place:
            keys += [key] if set(keys) & set(LITERAL_KEYS) else str(key).split(".")
        put(nested, tuple(keys), value)
    return nested
