"""Which of dsr's own losses and bonuses a user's settings amount to, whatever the user calls them."""

from functools import cache

import yaml

from dsr.config.components import does_nothing, find_class
from dsr.config.files import CONF
from dsr.config.trees import Tree


@cache
def shipped_files(group: str) -> dict[str, Tree]:
    files = {path.stem: yaml.safe_load(path.read_bytes()) for path in sorted((CONF / group).glob("*.yaml"))}
    return {name: values.get(group, values) for name, values in files.items()}


def is_as_shipped(group: str, values: Tree) -> bool:
    return values in shipped_files(group).values()


def shipped_name(group: str, values: Tree) -> str | None:
    """The name of our file with the same class, or its nearest base class, and the most equal arguments."""
    if values.get("name") in shipped_files(group) or "_target_" not in values:
        return values.get("name")
    # Every bonus inherits from the class of `bonus=none`, so that class is no match.
    classes = {name: find_class(group, ours["_target_"]) for name, ours in shipped_files(group).items()}
    candidates = {
        name: ours for name, ours in shipped_files(group).items() if not does_nothing(classes[name])
    }

    def likeness(name: str) -> tuple[int, int]:
        same = [value for key, value in candidates[name].items() if values.get(key) == value]
        return sum(isinstance(value, str) for value in same), len(same)

    for base in find_class(f"{group}._target_", values["_target_"]).__mro__:
        if names := [name for name in candidates if classes[name] is base]:
            return max(names, key=likeness)
    return None
