"""How reliably a policy reaches each subgoal when it is asked for it, beside two controls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dsr.analysis.drawing import wrapped_name
from dsr.analysis.episodes import Episode, play
from dsr.analysis.run import Run
from dsr.analysis.subgoal import Found
from dsr.models.actors import NOTHING

MOST_STEPS = 2000
"""A subgoal that takes longer than this counts as not reached."""
PLAYERS = {"": "asked for it", "unasked_": "asked for nothing", "random_": "random play"}
"""The prefix of each player's scores, and its name."""
LONGEST_LINE = 40

Score = dict[str, Any]
"""A skill's `id` and `name`, and after each prefix of `PLAYERS` its `success`, `steps` and `first`."""


def skill_scores(run: Run, skills: Sequence[Found], seeds: range) -> list[Score]:
    """Each skill and each control starts from the same fresh episodes of the stock env."""
    controls = {
        "unasked_": play(run, seeds, MOST_STEPS, subgoal=NOTHING),
        "random_": play(run, seeds, MOST_STEPS, subgoal=NOTHING, at_random=True),
    }
    events, scores = {each.id for each in run.skills() if each.is_step}, []
    for skill in skills:
        score: Score = {"id": skill.id, "name": skill.name}
        rivals = events - {skill.id, *skill.needs}
        for prefix, episodes in {"": play(run, seeds, MOST_STEPS, subgoal=skill.id), **controls}.items():
            score |= {prefix + name: value for name, value in _score(episodes, skill.id, rivals).items()}
        scores.append(score)
    return scores


def _score(episodes: list[Episode], id: Any, rivals: set[Any]) -> Score:
    """A subgoal comes `first` if the episode reaches it before any event that it does not need."""
    reaching = [episode.steps_to for episode in episodes if id in episode.steps_to]
    firsts = sum(all(steps[other] >= steps[id] for other in rivals & steps.keys()) for steps in reaching)
    return {
        "success": len(reaching) / len(episodes),
        "steps": float(np.median([steps[id] for steps in reaching])) if reaching else None,
        "first": firsts / len(episodes),
    }


def mean_scores(scores: list[Score]) -> dict[str, float]:
    """The summary's metrics, such as `skill_success` and `random_first`."""
    return {
        f"{prefix or 'skill_'}{name}": float(np.mean([score[prefix + name] for score in scores]))
        for name in ("success", "first")
        for prefix in PLAYERS
    }


def describe_skills(scores: list[Score]) -> str:
    if not scores:
        return ""
    rows = [["id", "subgoal", *PLAYERS.values()]]
    rows += [
        [str(score["id"]), score["name"], *(outcome(score, prefix) for prefix in PLAYERS)] for score in scores
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join(f"\n  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows)


def outcome(score: Score, prefix: str = "") -> str:
    """Such as "90%, in 12 steps; first in 80%". A summary may lack a player, or how often it came first."""
    if f"{prefix}success" not in score:
        return "not scored"
    steps, first = score[f"{prefix}steps"], score.get(f"{prefix}first")
    text = f"{score[f'{prefix}success']:.0%}" + ("" if steps is None else f", in {steps:.0f} steps")
    return text + ("" if steps is None or first is None else f"; first in {first:.0%}")


def skills_figure(scores: list[Score]) -> Figure:
    names = [wrapped_name(each["id"], each["name"], LONGEST_LINE) for each in scores]
    figure = Figure((9, 1.4 + 0.62 * len(scores)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(scores))
    for (prefix, label), colour, offset in zip(
        PLAYERS.items(), ("#1f77b4", "#8c8c8c", "#d0d0d0"), (-0.28, 0, 0.28), strict=True
    ):
        rates = [score[f"{prefix}success"] for score in scores]
        bars = axes.barh(rows + offset, rates, 0.28, color=colour, label=label)
        axes.bar_label(bars, [outcome(score, prefix) for score in scores], padding=3, fontsize=8)
    axes.set_yticks(rows, names, parse_math=False, fontsize=9)
    axes.set(xlim=(0, 1.55), ylim=(len(rows) - 0.5, -0.5), xticks=np.linspace(0, 1, 5))
    axes.set_xlabel("share of episodes that reach it; steps are medians")
    figure.suptitle("Skills")
    figure.legend(loc="outside lower center", ncols=len(PLAYERS), frameon=False)
    return figure
