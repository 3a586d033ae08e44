"""The answers to the conditions under `when`."""

from typing import Any

from dsr.config.shipped import shipped_name
from dsr.config.trees import Tree, flatten
from dsr.errors import DsrError


class SettingFacts:
    """Answers questions about settings, and about the facts that are `known`, such as the env's `kind`."""

    def __init__(self, values: Tree, known: Tree | None = None) -> None:
        self.known: Tree = {"chosen": set()} | (known or {})
        self.read(values)

    def read(self, values: Tree) -> None:
        """Answer from these settings from now on."""
        self.values, self.settings = values, flatten(values)

    def __call__(self, key: str) -> Any:
        if key in self.known:
            return self.known[key]
        if f"{key}.name" not in self.settings and key not in self.settings:
            raise DsrError(f"A `when` asks about {key}, which is no setting of this stage.")
        if key in ("loss", "bonus"):
            return {self.values[key].get("name"), shipped_name(key, self.values[key])} - {None}
        return self.settings.get(f"{key}.name", self.settings.get(key))
