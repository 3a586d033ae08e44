"""From format 2 to format 3. Reading a config must stay quick, so torch is imported only for checkpoints."""

from typing import Any

from dsr.config.trees import Tree

LARGEST_ACTION_BOUND = 1e6
ADDED_TIME_LIMIT = 1000
SUBGOAL_IDS = 264
PACKAGES = {
    "goal_transfer": "training",
    "subgoal_discovery": "methods.subgoals",
    **dict.fromkeys(("option_discovery", "infobot_pretrain"), "methods.decision_states"),
    **dict.fromkeys(("ee_pretrain", "pellet_q"), "methods.pellets"),
}
"""Where each module of `dsr.stages` has gone."""
TRAINED_PARTS = {
    "bonus.novelty.student.1.bias": "bonus.novelty.",
    "bonus.metric.potential.1.bias": "bonus.metric.",
    "bonus.learner.projection.weight": "bonus.learner.",
}
"""The networks that bonuses train, each under a weight that shows that a run has it."""
RENAMED_WEIGHTS = {
    "bonus.finder.": "bonus.model.",
    ".places.stages": ".places.phases",
    ".detector.": ".ruler.",
}
MINIGRID_ACTIONS = ["left", "right", "forward", "pickup", "drop", "toggle", "done"]
Q_LEARNING_COLUMNS = {"reward": 8, "acted": 4}
"""Every replay had columns that only Q-learning uses. These are their bytes ahead of two other columns."""


def migrate_config(values: Tree) -> Tree:
    for module, package in PACKAGES.items():
        values["_target_"] = values["_target_"].replace(f"dsr.stages.{module}.", f"dsr.{package}.{module}.")
    values.get("rollout", {}).pop("step_cost", None)
    if "subgoals_agent" in values:
        values |= {"lr_decay": 0.0, "reward_size": None}
    values["model"]["layer_norm"] = False
    if "id" in (env := values["env"]):
        env |= {"keys": None, "categorical": None, "success_at": "last"}
        env["subprocesses"] = env["subprocesses"] and "each"
    bonus = values.get("bonus", {})
    if bonus.get("_target_", "").startswith("dsr.bonuses."):
        bonus["_target_"] = "dsr.subgoals." + bonus["_target_"].rpartition(".")[2]
    if bonus.get("_target_") == "dsr.subgoals.Subgoals":
        # A stored replay cannot always tell its bonuses from its rewards, so there they stay on.
        bonus |= {"fade": None if "replay" in values else [0.4, 0.7], "loss": None, "ignore": []}
        bonus["practice"] = 0.0
    if "longest_hold" in values.get("play", {}):
        values["data"] = None
    return values


def migrate_checkpoint(checkpoint: dict[str, Any]) -> None:
    saved, weights = checkpoint["dsr"], checkpoint["state_dict"]
    _migrate_snapshot(saved)
    _forget_age_in_optimizer(checkpoint)
    _rename_weights(weights)
    weights.pop("cost_gain.averages", None)
    if "bonus.newest" in weights:
        _add_rarity(weights)
    if "bonus.newest" in weights and "network.critic.weight" in weights:
        _add_bonus_critic(checkpoint)
    for sign, prefix in TRAINED_PARTS.items():
        for key in [key for key in weights if sign in weights and key.startswith(prefix)]:
            weights[key.replace(prefix, "bonus.loss_module.network.")] = weights[key]
    if not weights.keys() & {"bonus.partitions.count", "lagged.advantage.weight"}:
        saved["replay_gaps"] = Q_LEARNING_COLUMNS
    for rank in saved["ranks"]:
        rank["routes"] = None
        if "bonus.newest" in weights:
            old = rank["bonus"]  # The episodes under way forget their states.
            rank["bonus"] = {"version": old["version"]} if old else {}


def _add_rarity(weights: dict[str, Any]) -> None:
    """No episode has been counted yet."""
    import torch

    weights["bonus.rarity.episodes"], weights["bonus.rarity.reached"] = (
        torch.zeros(()),
        torch.zeros(SUBGOAL_IDS),
    )


def _rename_weights(weights: dict[str, Any]) -> None:
    for old, new in RENAMED_WEIGHTS.items():
        for key in [key for key in weights if old in key]:
            weights[key.replace(old, new)] = weights.pop(key)
    _remove_detector(weights)


def _remove_detector(weights: dict[str, Any]) -> None:
    """The events that replace it are left empty here. Opening the run finds them in its stored play."""
    import torch

    if not (models := [key.removesuffix("least_jump") for key in weights if key.endswith(".least_jump")]):
        return
    for key in list(weights):
        if key.endswith(".rare"):
            lengths = key.removesuffix("rare") + "lengths"
            weights[lengths] = weights[lengths][[0, 1, 3]]
        if key.endswith((".rare", ".least_jump")) or key.startswith(("loss.age.", f"{models[0]}age.")):
            del weights[key]
    weights[f"{models[0]}events._extra_state"] = torch.zeros(0, dtype=torch.uint8)


def _forget_age_in_optimizer(checkpoint: dict[str, Any]) -> None:
    """The age network's parameters were the last of discovery's."""
    keys = [key for key in checkpoint["state_dict"] if key.startswith("loss.age.")]
    for optimizer in checkpoint["optimizer_states"][:1]:
        for _ in range(sum(key.endswith((".weight", ".bias")) for key in keys)):
            optimizer["state"].pop(optimizer["param_groups"][0]["params"].pop(), None)


def _migrate_snapshot(saved: dict[str, Any]) -> None:
    import numpy as np

    from dsr.envs.actions import explored_range

    spec = saved["spec"]
    if "low" in (action := spec["action"]):
        bounds = np.array([action["low"], action["high"]])
        action |= explored_range(
            bounds[0], bounds[1], np.abs(bounds) <= LARGEST_ACTION_BOUND, action["dtype"]
        )
    spec["added_time_limit"] = ADDED_TIME_LIMIT
    if "grid" in spec["shapes"] and action.get("count") == len(MINIGRID_ACTIONS):
        spec["action_names"] = MINIGRID_ACTIONS
    if source := saved["source"]:
        source["config"] = migrate_config(source["config"])
        _rename_weights(source["weights"])
        _migrate_snapshot(source)


def _add_bonus_critic(checkpoint: dict[str, Any]) -> None:
    """It starts at zero, as the last of the policy's parameters. The policy itself is unchanged."""
    import torch

    weights, action = checkpoint["state_dict"], checkpoint["dsr"]["spec"]["action"]
    width = action.get("count") or sum(action.get("sizes", ())) or len(action["low"])
    for key in [key for key in weights if key.endswith(("network.critic.weight", "network.critic.bias"))]:
        weights[key.replace("network.critic.", "network.bonus_critic.")] = weights[key] * 0
    weights["fade.first_reward_at"] = torch.tensor(-1)
    weights["action_costs._extra_state"] = torch.zeros(width + 2, width + 2, dtype=torch.float64)
    for optimizer in checkpoint["optimizer_states"][:1]:
        numbers = optimizer["param_groups"][0]["params"]
        numbers += [len(numbers), len(numbers) + 1]
