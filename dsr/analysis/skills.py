"""How reliably a policy reaches each subgoal when it is asked for it, and when it is asked for nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dsr.analysis.episodes import Episode, play
from dsr.analysis.run import Run
from dsr.analysis.subgoal import Found
from dsr.models.actors import NOTHING

MOST_STEPS = 2000
"""A subgoal that takes longer than this counts as not reached."""
Score = dict[str, Any]
"""A skill's `id` and `name`, its `success` and median `steps`, and the same with `unasked_` in front."""


def skill_scores(run: Run, skills: Sequence[Found], seeds: range) -> list[Score]:
    """Each skill starts from the same fresh episodes of the stock env."""
    unasked, scores = play(run, seeds, MOST_STEPS, subgoal=NOTHING) if skills else [], []
    for skill in skills:
        asked = play(run, seeds, MOST_STEPS, subgoal=skill.id)
        control = {f"unasked_{name}": value for name, value in _score(unasked, skill).items()}
        scores.append({"id": skill.id, "name": skill.name, **_score(asked, skill), **control})
    return scores


def _score(episodes: list[Episode], skill: Found) -> Score:
    steps = [episode.steps_to[skill.id] for episode in episodes if skill.id in episode.steps_to]
    return {"success": len(steps) / len(episodes), "steps": float(np.median(steps)) if steps else None}


def describe_skills(scores: list[Score]) -> str:
    if not scores:
        return ""
    width = max(len(score["name"]) for score in scores)
    lines = ["", f"  {'id':>3}  {'subgoal':<{width}}  {'asked for it':<22}asked for nothing"]
    for score in scores:
        asked, unasked = (outcome(score, prefix) for prefix in ("", "unasked_"))
        lines.append(f"  {score['id']:>3}  {score['name']:<{width}}  {asked:<22}{unasked}")
    return "\n".join(lines)


def outcome(score: Score, prefix: str = "") -> str:
    steps = score[f"{prefix}steps"]
    return f"{score[f'{prefix}success']:.0%}" + ("" if steps is None else f", in {steps:.0f} steps")


def skills_figure(scores: list[Score]) -> Figure:
    figure = Figure((8, 1.4 + 0.42 * len(scores)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(scores))
    sides = [("", "asked for it", "#1f77b4", -0.2), ("unasked_", "asked for nothing", "#b0b0b0", 0.2)]
    for prefix, label, colour, offset in sides:
        rates = [score[f"{prefix}success"] for score in scores]
        bars = axes.barh(rows + offset, rates, 0.4, color=colour, label=label)
        axes.bar_label(bars, [outcome(score, prefix) for score in scores], padding=3, fontsize=8)
    axes.set_yticks(rows, [f"{each['id']}. {each['name']}" for each in scores], parse_math=False, fontsize=9)
    axes.set(xlim=(0, 1.35), ylim=(len(rows) - 0.5, -0.5), xticks=np.linspace(0, 1, 5))
    axes.set_xlabel("share of episodes that reach it; steps are medians")
    figure.suptitle("Skills")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
