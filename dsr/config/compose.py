"""Merging a command's files and overrides, with a record of who set each value."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from dsr.config.files import Layer, folders_of, list_files
from dsr.config.overrides import as_tree, key_of, parse
from dsr.config.trees import Place, Tree, dotted, leaves, put
from dsr.errors import DsrError

GROUPS = ("stage", "recipe", "env", "loss", "bonus", "agent", "logger")
NAMED = ("env", "loss", "bonus")
COMMAND_LINE = "the command line"
Fact = Callable[[str], Any]


class Composition:
    """Our files come first, then the user's own, the experiment and the command line."""

    def __init__(self, words: Sequence[str], config_dir: str | Path | None) -> None:
        self.folders = folders_of(config_dir)
        self.words = _names_as_choices(words)
        # A file may yet choose the stage, and only some stages have these groups.
        of_some_stages = {key_of(word) for word in self.words} & {"bonus", "agent"}
        early_words = [word for word in self.words if key_of(word) not in of_some_stages]
        listing = list_files(parse(early_words), self.folders)
        self.chosen = listing.chosen | of_some_stages
        """The groups for which the user or an experiment made a choice."""
        self.implied: dict[str, str] = {}
        if "stage" not in map(key_of, self.words):
            for layer in listing.layers:
                if layer.by_user and "stage" in (choices := _take_choices(layer)):
                    self.implied["stage"] = choices["stage"]
        self.inherited: list[Layer] = []
        self.origins: dict[Place, Layer] = {}
        self.choose()

    def choose(self, **choices: str) -> None:
        """Read the files. A value such as `recipe: paper` chooses a file, which may choose others."""
        self.implied |= choices
        typed = set(map(key_of, self.words))
        for _ in GROUPS:
            implied = [f"{group}={name}" for group, name in self.implied.items()]
            listing = list_files(parse([*implied, *self.words]), self.folders)
            wanted = dict(self.implied)
            for layer in listing.layers:
                settled = typed if layer.by_user else self.chosen
                made = {group: name for group, name in _take_choices(layer).items() if group not in settled}
                wanted |= made
                self.chosen |= made.keys() if layer.by_user else set()
            if wanted == self.implied:
                break
            self.implied = wanted
        self.files = listing.layers
        self.command = Layer(COMMAND_LINE, as_tree(listing.changes), by_user=True)
        self.deleted = [tuple(each.key_or_group.split(".")) for each in listing.changes if each.is_delete()]

    def choose_by(self, fact: Fact) -> bool:
        """Choose the loss, the bonus and the agent that a `when` names. Returns whether it has chosen any.

        A choice by the user overrides those in our files.
        """
        self.merged(fact)
        chosen, typed = self.settled(), set(map(key_of, self.words))
        wanted: dict[str, str] = {}
        for layer in self._layers():
            settled = typed if layer.by_user else chosen
            for part in _parts_that_hold(layer, fact):
                wanted |= {group: name for group, name in _choices(part).items() if group not in settled}
        if wanted:
            self.words += [f"{group}={name}" for group, name in wanted.items()]
            self.chosen |= wanted.keys()
            self.implied = {group: name for group, name in self.implied.items() if group not in wanted}
            self.choose()
        return bool(wanted)

    def settled(self) -> set[str]:
        """The groups that are chosen, also by a class or a name that the user gave in the last merge."""
        given = self.given()
        return self.chosen | {group for group in NAMED if {f"{group}._target_", f"{group}.name"} & given}

    def _layers(self) -> list[Layer]:
        last_of_ours = max(index for index, layer in enumerate(self.files) if layer.group == "recipe")
        groups, experiment = self.files[: last_of_ours + 1], self.files[last_of_ours + 1 :]
        # The user's own stage or recipe stays in its place: the env and the loss build on it.
        late = [layer for layer in groups if layer.by_user and layer.group not in ("stage", "recipe")]
        early = [layer for layer in groups if layer not in late]
        return [*early, *self.inherited, *late, *experiment, self.command]

    def merged(self, fact: Fact | None = None) -> Tree:
        """Merge all layers. Without `fact`, no `when` applies and no key is deleted.

        Interpolations are not resolved.
        """
        values: Tree = {}
        self.origins = {}
        for layer in self._layers():
            parts = _parts_that_hold(layer, fact) if fact else []
            settings = [{key: part[key] for key in part if key not in _choices(part)} for part in parts]
            for part in (layer.values, *settings):
                for place, value in leaves(part):
                    put(values, place, value)
                    self.origins[place] = layer
        for place in self.deleted if fact else ():
            _delete(values, place)
        return values

    def given(self) -> set[str]:
        """The keys whose values came from the user."""
        return {dotted(place) for place, layer in self.origins.items() if layer.by_user}

    def sources(self, values: Tree) -> str:
        """Each value as a line of YAML, with the file that set it."""
        lines = {
            place: f"{dotted(place)}: {json.dumps(value, ensure_ascii=False)}"
            for place, value in leaves(values)
        }
        origins = {place: self.origins.get(place, self.command).origin for place in lines}
        return "\n".join(f"{line:<50}  # {origins[place]}" for place, line in lines.items())


def _names_as_choices(words: Sequence[str]) -> list[str]:
    """`loss.name=a2c` means `loss=a2c`, unless it labels a class of the user's own."""
    words, values = list(words), {key_of(word): word.partition("=")[2] for word in words}
    for group in NAMED:
        if (name := values.get(f"{group}.name")) and f"{group}._target_" not in values:
            if values.get(group, name) != name:
                raise DsrError(
                    f"{group}={values[group]} and {group}.name={name} disagree. Give only {group}=."
                )
            words = [f"{group}={name}" if key_of(word) == f"{group}.name" else word for word in words]
    return words


def _take_choices(layer: Layer) -> dict[str, str]:
    """Remove the values that name a file of some other group, and return them."""
    choices = {}
    for group in GROUPS:
        value = layer.values.get(group)
        if group == layer.group:
            continue
        if isinstance(value, str):
            choices[group] = layer.values.pop(group)
        elif group in NAMED and value is None:  # A heading whose keys have all been commented out.
            layer.values.pop(group, None)
        elif group in NAMED and isinstance(value, dict) and "name" in value and "_target_" not in value:
            choices[group] = value.pop("name")
    return choices


def _choices(part: Tree) -> dict[str, str]:
    return {group: part[group] for group in ("loss", "bonus", "agent") if isinstance(part.get(group), str)}


def _parts_that_hold(layer: Layer, fact: Fact) -> list[Tree]:
    return [part for condition, part in layer.when.items() if _holds(condition, fact)]


def _holds(condition: str, fact: Fact) -> bool:
    """Such as `kind=grid`, `bonus!=count|rnd` or, for both at once, `task=multiroom room_size=4`."""
    for term in condition.split():
        key, _, listed = term.partition("=")
        # A renamed copy of one of our files matches both its own name and ours.
        names = value if isinstance(value := fact(key.removesuffix("!")), set) else [value]
        is_listed = any(str(name).lower() in listed.lower().split("|") for name in names)
        if is_listed == key.endswith("!"):
            return False
    return True


def _delete(values: Any, place: Place) -> None:
    try:
        for key in place[:-1]:
            values = values[key]
        del values[place[-1]]
    except (KeyError, TypeError):
        raise DsrError(f"Cannot delete {dotted(place)}: there is no such key.") from None
