"""A run's bonus, rebuilt so that it learns nothing more."""

from functools import cache

import torch

from dsr.config.components import build
from dsr.config.compose import Composition
from dsr.config.facts import SettingFacts
from dsr.config.sections import Component
from dsr.config.trees import Tree
from dsr.runs.snapshot import Snapshot
from dsr.runs.trust import bonus_risks, untrusted
from dsr.training.bonus import Bonus


@cache
def _transfer_defaults(name: str, recipe: str, kind: str, actions: str) -> Tree:
    composition = Composition(["stage=goal_transfer", f"recipe={recipe}", f"bonus={name}"], None)
    known = {"kind": kind, "actions": actions, "task": None, "room_size": None, "lives": None}
    known["scene"] = None  # It sets only the agent, and what that practises.
    return composition.merged(SettingFacts(composition.merged(), known))["bonus"]


def handed_bonus(snapshot: Snapshot, name: str) -> Bonus:
    """The bonus that is made from a pre-training run, with the settings that `goal_transfer` would use."""
    recipe = "paper" if snapshot.config.recipe == "paper" else "fast"
    settings = _transfer_defaults(name, recipe, snapshot.spec.kind, snapshot.spec.action.kind)
    return _built(Component(**settings), snapshot, source=snapshot)


def trained_bonus(snapshot: Snapshot) -> Bonus:
    """The bonus that a run was trained with, as it was at the end."""
    if (settings := getattr(snapshot.config, "bonus", None)) is None:
        return Bonus()
    for risk in [] if snapshot.trust else bonus_risks(settings.model_dump()):
        raise untrusted(risk)
    bonus, saved = _built(settings, snapshot, snapshot.source), snapshot.part("bonus")
    bonus.load_state_dict({key: saved[key] for key in saved if not key.startswith("loss_module.")})
    return bonus


def _built(settings: Component, snapshot: Snapshot, source: Snapshot | None) -> Bonus:
    config = snapshot.config
    offered = {
        "spec": snapshot.spec,
        "model": config.model,
        "partitions": getattr(config, "partitions", None),
    }
    with torch.random.fork_rng(devices=[]):
        return build("bonus", settings, Bonus, source=source, **offered).requires_grad_(False).eval()
