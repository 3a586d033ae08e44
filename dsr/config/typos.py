"""Refusing a mistyped key at once. The full check needs the stage's class, and so waits seconds for torch."""

import yaml

from dsr.config.compose import Composition
from dsr.config.env import AtariSettings, CrafterSettings, GridSettings
from dsr.config.files import CONF
from dsr.config.schema import BonusConfig, unknown_key
from dsr.config.trees import leaves

OPEN_SECTIONS = {"loss", "bonus", "trainer", "logger", "hydra", "pretraining"}
"""Their keys depend on a class or on another stage."""


def check_for_typos(composition: Composition) -> None:
    """Refuse a key of the command line that no file of the stage has. A user's stage may have any keys."""
    values = composition.merged()
    if not str(values.get("_target_")).startswith("dsr."):
        return
    known = {place[:2] for layer in composition.files for place, _ in leaves(layer.values)}
    # The env may yet be inherited from a pretrained run.
    known |= {
        ("env", key) for env in (GridSettings, AtariSettings, CrafterSettings) for key in env.model_fields
    }
    # A condition may yet add keys.
    conditions = [part for layer in composition.files for part in layer.when.values()]
    known |= {place[:2] for part in conditions for place, _ in leaves(part)}
    known |= {(name,) for name in BonusConfig.model_fields if "bonus" in values}
    if "agent" in values:  # The env may yet choose another one.
        agents = (yaml.safe_load(path.read_text()) for path in (CONF / "agent").glob("*.yaml"))
        known |= {place[:2] for agent in agents for place, _ in leaves(agent)}
    sections = {place[0] for place in known}
    for place, _ in leaves(composition.command.values):
        is_known = place[:2] in known or place == ("model", "_target_")
        if not (is_known or place[0] in OPEN_SECTIONS or (len(place) == 1 and place[0] in sections)):
            raise unknown_key(place[:2] if place[0] in sections else place[:1], values)
