"""Refusing a mistyped key at once. The full check needs the stage's class, and so waits seconds for torch."""

import re
from functools import cache

from dsr.config.compose import Composition
from dsr.config.env import AtariSettings, CrafterSettings, GridSettings
from dsr.config.files import CONF
from dsr.config.schema import unknown_key
from dsr.config.trees import leaves

OPEN_SECTIONS = {"loss", "bonus", "trainer", "logger", "hydra", "kwargs"}
"""Their keys are the arguments of some class."""


@cache
def known_words() -> set[str]:
    """Every word of which the keys of our own stages are made."""
    texts = [path.read_text(encoding="utf-8") for path in CONF.rglob("*.yaml")]
    words = set(re.findall(r"(\w+):", "\n".join(texts)))
    return words.union(*(env.model_fields for env in (GridSettings, AtariSettings, CrafterSettings)))


def check_for_typos(composition: Composition) -> None:
    """Refuse a key of the command line that holds an unknown word. A user's own stage may have any keys."""
    values = composition.merged()
    if not str(values.get("_target_")).startswith("dsr."):
        return
    for place, _ in leaves(composition.command.values):
        for depth, word in enumerate(place):
            if word in OPEN_SECTIONS or word.isdigit():
                break
            if word not in known_words():
                raise unknown_key(place[: depth + 1], values)
