"""From format 3 to format 4. Reading a config must stay quick, so torch is imported only for checkpoints."""

from typing import Any

from dsr.config.trees import Tree

SALIENCE = {"scale": 0.005, "novelty": "first_visit", "normalize": True, "reads": "history"}
HANDED_BONUSES: dict[str, Tree] = {
    "decision_states": {"_target_": "dsr.subgoals.DecisionStates", **SALIENCE, "estimate": "prior"},
    "diayn": {"_target_": "dsr.subgoals.DIAYN", **SALIENCE, "estimate": "prior"},
    "infobot": {"_target_": "dsr.subgoals.InfoBot", **SALIENCE},
    "pellets": {"_target_": "dsr.subgoals.Pellets", "scale": 1.0, "cap": 0.1},
    "subgoals": {
        "_target_": "dsr.subgoals.Subgoals",
        "scale": 1.5,
        "event": 0.1,
        "place": 0.05,
        "keep_learning": True,
    },
}
PAPERS_SALIENCE = {"scale": 0.01, "novelty": "count_plus_one", "normalize": False, "reads": "view_before"}
IN_THE_PAPERS_RECIPE: dict[str, Tree] = {
    "decision_states": PAPERS_SALIENCE,
    "diayn": PAPERS_SALIENCE,
    "infobot": PAPERS_SALIENCE | {"scale": 0.001, "reads": "history"},
}


def handed_bonus(name: str, recipe: str, spec: Any) -> Tree | None:
    """Older runs did not save the settings of the bonus that is made from them. They had these."""
    if name not in HANDED_BONUSES:
        return None
    settings = {"name": name, **HANDED_BONUSES[name]}
    if name == "subgoals":
        takes_small_steps = spec.action.kind == "continuous" or (spec.kind == "vector" and not spec.is_scene)
        settings["state"] = 0.007 if takes_small_steps else 0.004
    return settings | (IN_THE_PAPERS_RECIPE.get(name, {}) if recipe == "paper" else {})


def migrate_config(values: Tree) -> Tree:
    values["batch_scale"] = 1
    if "value_scale" in (rollout := values.get("rollout", {})):
        scale, limit = rollout.pop("value_scale"), rollout.pop("largest_return")
        size = values.pop("reward_size", None)
        values["reward_unit"] = None if scale == 1 and not (limit or size) else scale
        values["reward_scale"] = values.get("reward_scale", 1.0) * (size or 1)
        values.setdefault("lr_decay", 0.0)
        values["agent"] = "custom"
    if "normalize_reward" in values.get("q", {}):
        values["reward_unit"] = 1.0 if values["q"].pop("normalize_reward") else None
    if values["_target_"] == "dsr.methods.subgoals.skill_learning.SkillLearning":
        values["_target_"] = "dsr.methods.subgoals.practice.stage.SkillPractice"
    if values["env"]["name"] == "crafter":
        values["env"]["subprocesses"] = values["env"]["subprocesses"] or True
    return values


def migrate_checkpoint(checkpoint: dict[str, Any]) -> None:
    saved, weights = checkpoint["dsr"], checkpoint["state_dict"]
    saved["handed_bonus"] = None
    _migrate_source(saved)
    _add_place_scores(weights)
    _merge_reward_units(weights)
    if "fade.first_reward_at" in weights:
        weights["fade.first_paid_at"] = weights.pop("fade.first_reward_at")
        weights["fade.latest"] = weights["fade.first_paid_at"].new_zeros(3)
    if "lagged.advantage.weight" in weights:  # pellet_q
        for key in [key for key in weights if key.startswith(("unit.", "fade.", "bonus_weight"))]:
            weights[f"rewards.{key}"] = weights.pop(key)
    for rank in saved["ranks"]:
        if "games" in rank["env"]:
            rank["env"] = {}  # They are of a compiled Crafter that is gone, so new games begin.
        if "bonus.newest" in weights and (memory := rank["bonus"].get("memory")):
            # An episode under way forgets which places it has been to.
            counts, *tables, _ = memory
            rank["bonus"]["memory"] = [counts[:, :2].clone(), *tables]


def _migrate_source(saved: dict[str, Any]) -> None:
    if source := saved["source"]:
        source["config"] = migrate_config(source["config"])
        _add_place_scores(source["weights"])
        _migrate_source(source)


def _add_place_scores(weights: dict[str, Any]) -> None:
    """All places lay in the features, and their scores were read from the graph."""
    import torch

    for places in [key.removesuffix("phases") for key in weights if key.endswith(".places.phases")]:
        currents = weights[f"{places}node_scores"][weights[f"{places}phases"], weights[f"{places}nodes"]]
        weights[f"{places}scores"] = (1 - 1 / currents).clamp(min=0)
        weights[f"{places}plane"], weights[f"{places}plane_steps"] = torch.full((2,), -1), torch.ones(2)


def _merge_reward_units(weights: dict[str, Any]) -> None:
    """What the unit lacks after this, it measures anew."""
    prize, totals = weights.pop("typical_reward.largest_prize", None), weights.pop("return_size.totals", None)
    weights.pop("typical_reward.moments", None)
    weights.pop("action_costs._extra_state", None)
    if prize is not None:
        weights["unit.largest"] = prize
    if totals is not None:
        weights["unit.totals"] = totals
