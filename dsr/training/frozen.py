"""A run's bonus, rebuilt so that it learns nothing more."""

import torch

from dsr.config.components import build
from dsr.config.compose import Composition
from dsr.config.facts import SettingFacts
from dsr.config.schema import Config
from dsr.config.sections import Component
from dsr.config.trees import Tree
from dsr.envs.actions import Choice
from dsr.envs.spec import EnvSpec
from dsr.runs.snapshot import Snapshot
from dsr.runs.trust import bonus_risks, untrusted
from dsr.training.bonus import Bonus


def handed_bonus(snapshot: Snapshot) -> Bonus:
    """The bonus that is made from a pre-training run, with the settings that the run has saved for it."""
    assert snapshot.handed_bonus
    return _built(Component(**snapshot.handed_bonus), snapshot, source=snapshot)


def trained_bonus(snapshot: Snapshot) -> Bonus:
    """The bonus that a run was trained with, as it was at the end."""
    if (settings := getattr(snapshot.config, "bonus", None)) is None:
        return Bonus()
    bonus, saved = _built(settings, snapshot, snapshot.source), snapshot.part("bonus")
    bonus.load_state_dict({key: saved[key] for key in saved if not key.startswith("loss_module.")})
    return bonus


def transfer_settings(name: str, config: Config, spec: EnvSpec) -> Tree:
    """The settings that `goal_transfer` gives this bonus on a run's env."""
    recipe = "paper" if config.recipe == "paper" else "fast"
    composition = Composition(["stage=goal_transfer", f"recipe={recipe}", f"bonus={name}"], None)
    known = {"kind": spec.kind, "actions": spec.action.kind, "scene": spec.is_scene, "lives": spec.has_lives}
    known |= {
        "one_choice": isinstance(spec.action, Choice),
        "goal_env": spec.is_goal_env,
        "chosen": {"bonus"},
        "pretrained_loss": None,
        "task": config.env.name,
        "room_size": getattr(config.env, "room_size", None),
    }
    return composition.merged(SettingFacts(composition.merged(), known))["bonus"]


def _built(settings: Component, snapshot: Snapshot, source: Snapshot | None) -> Bonus:
    for risk in [] if snapshot.trust else bonus_risks(settings.model_dump()):
        raise untrusted(risk)
    config = snapshot.config
    offered = {
        "spec": snapshot.spec,
        "model": config.model,
        "partitions": getattr(config, "partitions", None),
    }
    with torch.random.fork_rng(devices=[]):
        return build("bonus", settings, Bonus, source=source, **offered).requires_grad_(False).eval()
