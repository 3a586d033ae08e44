"""What the tables say of a skills run, beyond its own metrics."""

from pathlib import Path

import asked_first
import crafter_rules

import dsr
from dsr.analysis.episodes import FIRST_HELD_OUT_SEED
from dsr.analysis.truth import agreement

EPISODES, LEAST_PRECISION, RELIABLE = 30, 0.8, 0.7
ASKED = ("make_stone_pickaxe", "collect_iron", "make_iron_pickaxe", "collect_diamond")


def figures_of(folder: Path) -> dict[str, float]:
    """An achievement is its own subgoal if a subgoal comes with it on four fifths of that subgoal's steps."""
    run = dsr.load(folder)
    success = {score["id"]: score["success"] for score in run.summary.get("skills", [])}
    figures = {"worst_skill": min(success.values())} if success else {}
    if success and run.snapshot.spec.achievements:
        scores = agreement(run, "achievements", range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + EPISODES))
        own: dict[str | None, float] = {}
        for id, steps in scores.flagged.items():
            achievement, right = scores.meaning(id)
            if right >= LEAST_PRECISION * steps:
                own[achievement] = max(own.get(achievement, 0), success.get(id, 0))
        figures |= {"own_subgoals": len(own), "reliable": sum(rate >= RELIABLE for rate in own.values())}
        figures |= {f"asked_{name}": own.get(name, 0) for name in ASKED}
        if run.config.env.observation == "symbols":
            figures |= crafter_rules.figures_of(run.subgoals())
    if "PutNext" in getattr(run.config.env, "id", ""):
        figures |= asked_first.figures_of(run)
    return figures
