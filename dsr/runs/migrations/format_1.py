"""From format 1 to format 2."""

from typing import Any

from dsr.config.trees import Tree

CLASSES = {
    "option_discovery": "OptionDiscovery",
    "goal_transfer": "GoalTransfer",
    "infobot_pretrain": "InfoBotPretrain",
    "ee_pretrain": "EffortPretrain",
    "pellet_q": "PelletQ",
}
IMPLIED: Tree = {
    "model": {
        **dict.fromkeys(("saturate", "moments", "action_trace", "full_one_hot"), False),
        **dict.fromkeys(("option_first", "separate_policy"), False),
        **{"focus": 0.0, "colour_gain": 1.0, "goal_scale": 0.1, "towers": None, "distance": "effort"},
    },
    "options": {"mean": "arithmetic", "position_bins": True, "softmax": "active"},
    "q": {"normalize_reward": False, "priority": 0.0, "average": None},
    "rollout": {
        **{"largest_return": None, "step_cost": None, "stagger": True},
        **{"time_out_ends": False, "standardize_each_step": False, "entropy_reward": 0.0},
    },
    "epsilon": {"spell": None, "guided": 0.0, "evaluation_patience": None},
    "partitions": {"spacing": None},
}
ENCODER_BONUSES = [f"dsr.subgoals.{name}" for name in ("DecisionStates", "DIAYN", "InfoBot", "RandomEncoder")]
FIGURE_KEYS = ("axes", "names", "layout_seed")
LOSS_ARGUMENTS: Tree = {
    "dsr.losses.A2CLoss": {"barrier_coeff": 0.0},
    "dsr.losses.PPOLoss": {"barrier_coeff": 0.0},
    "dsr.losses.MixedQLoss": {"huber": 1.0},
}


def migrate_config(values: Tree) -> Tree:
    values = {"compile": False, "figures": dict.fromkeys(FIGURE_KEYS), **values}
    stage = values["stage"]
    values["_target_"] = f"dsr.stages.{stage}.{CLASSES[stage]}"
    for section in IMPLIED.keys() & values.keys():
        values[section] = IMPLIED[section] | values[section]
    if stage == "goal_transfer":
        values["subgoals_agent"] = False
    if stage == "ee_pretrain":
        del values["metric"]["lr"], values["metric"]["tandem"]
    if stage == "pellet_q":
        values["metric"]["loss"] = None
    values["loss"] = LOSS_ARGUMENTS.get(values["loss"]["_target_"], {}) | values["loss"]
    bonus = values.get("bonus", {})
    if (bonus.get("name"), bonus.get("_target_")) == ("diayn", "dsr.subgoals.DecisionStates"):
        bonus["_target_"] = "dsr.subgoals.DIAYN"
    if bonus.get("_target_") in ENCODER_BONUSES:
        bonus["reads"] = "history"
    if bonus.get("_target_") == "dsr.subgoals.RandomEncoder":
        bonus["encoder"] = None
    if values["trainer"]["strategy"] != "auto":
        values["trainer"]["strategy"] = "ddp"
    values["trainer"].pop("log_every_n_steps", None)
    _migrate_env(values["env"])
    return values


def _migrate_env(env: Tree) -> None:
    if "id" in env:
        env["success"] = env["layout_seed"] = None
        env["max_steps"] = env["max_steps"] and env["kwargs"].get("max_episode_steps", env["max_steps"])
    elif env["name"] != "atari":
        env["face_east"] = False
    if env["name"] in ("four_rooms", "maze"):
        rooms, _ = env.pop("rooms", None), env.pop("room_size", None)
        env["max_steps"] = env["max_steps"] or (rooms and 20 * rooms)


def migrate_checkpoint(checkpoint: dict[str, Any]) -> None:
    saved = checkpoint["dsr"]
    _migrate_snapshot(saved)
    checkpoint["state_dict"] = _renamed(checkpoint["state_dict"])
    if not saved["spec"]["only_rooms"]:
        saved["latest"].pop("success_rate", None)  # It may have been guessed from the rewards.
    for rank in saved["ranks"]:
        running = rank["tracker"]
        rank["tracker"] = {"running": running, "in_first": [False] * len(running[0])}
        if "replay" in rank:
            rank["sampler"] = {"rng": rank.pop("replay"), "errors": rank.pop("errors", None)}


def _migrate_snapshot(saved: dict[str, Any]) -> None:
    spec = saved["spec"]
    spec["action"] = {"count": spec.pop("actions"), "first": spec.pop("first_action")}
    if source := saved["source"]:
        source |= {"config": migrate_config(source["config"]), "weights": _renamed(source["weights"])}
        source["caveats"] = []
        _migrate_snapshot(source)


def _renamed(weights: dict[str, Any]) -> dict[str, Any]:
    moves: dict[str, list[str]] = {}
    if "bonus.distillation.normalize.batches" in weights:
        moves["bonus.distillation."] = ["bonus.novelty."]
    if "bonus.relative.batches" in weights:
        moves |= {f"bonus.{part}.": [f"bonus.salience.{part}."] for part in ("encoder", "policy", "relative")}
    if "metric_loss.network.head.bias" in weights:
        moves["metric_loss."] = ["learner.loss.", "learner."]
    if "network.of_mean.bias" in weights:  # ee_pretrain
        moves["loss."] = ["learner.loss."]
        moves["network."] = ["network.", "learner.network."]
        moves["bonus.partitions.metric."] = ["bonus.partitions.metric.", "learner.lagged."]
    renamed = {}
    for key, value in weights.items():
        old = next((prefix for prefix in moves if key.startswith(prefix)), "")
        for new in moves.get(old, [""]):
            renamed[new + key.removeprefix(old)] = value
    return renamed
