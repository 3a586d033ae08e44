"""Scoring a discovery run: its two bounds, and how well its map finds doorways and junctions."""

from functools import partial
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from scipy import ndimage
from torch import Tensor

from dsr.analysis.drawing import cell_means
from dsr.analysis.episodes import Episode, play
from dsr.analysis.level import level_of
from dsr.analysis.plane import Plane
from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.analysis.statistics import auroc
from dsr.config.components import find_class
from dsr.envs.grid.tiles import UNSEEN, WALL
from dsr.envs.observations import stack
from dsr.methods.decision_states import figures
from dsr.methods.decision_states.bottleneck import BottleneckEncoder
from dsr.methods.decision_states.equations import empowerment_bound, mixture_information, prior_information
from dsr.methods.decision_states.losses import option_log_probs
from dsr.models.distributions import pick
from dsr.runs.folder import read_metrics
from dsr.runs.trust import is_foreign

ESTIMATES = ("prior", "mixture")
RANDOM_ENCODERS, MOST_MAPPED = 3, 400
"""The chance level is the mean over this many untrained encoders. A map uses at most this many episodes."""
CHUNK, PAIRS_IN_A_CHUNK = 50, 200_000
"""Episodes that are encoded at once, and pairs of options that the mixture compares for each step of them."""


def doorways_and_junctions(passable: np.ndarray) -> np.ndarray:
    """The narrow cells (in no open 2x2 block) that either border an open block or join three ways."""
    wide = ndimage.binary_opening(passable, np.ones((2, 2)))
    neighbours = ndimage.convolve(passable.astype(int), [[0, 1, 0], [1, 0, 1], [0, 1, 0]], mode="constant")
    return passable & ~wide & (ndimage.binary_dilation(wide) | (neighbours >= 3))


def _information(
    encoder: BottleneckEncoder, states: dict[str, Tensor], options: Tensor, estimate: str
) -> Tensor:
    """The KL at each state that an episode acted in, under each option: [episodes, time, options]."""
    chunk = max(1, min(CHUNK, PAIRS_IN_A_CHUNK // len(options) ** 2))
    results, generator = [], torch.Generator().manual_seed(0)
    for rows in torch.arange(len(states["position"])).split(chunk):
        episodes = {key: states[key][rows, :-1] for key in encoder.features.shapes}
        mean, log_std = encoder(encoder.memories(episodes, options), options)
        if estimate == "prior":
            results.append(prior_information(mean, log_std))
        else:
            # Each state has its own samples, so that their error averages out of a cell's mean.
            noise = torch.randn(*mean.shape[:2], 1, *mean.shape[2:], generator=generator)
            results.append(mixture_information(mean, log_std, torch.cat([noise, -noise], 2)))
    return torch.cat(results)


class _Plays:
    """Episodes as tensors [episodes, time], padded to the horizon."""

    def __init__(self, run: Run, episodes: list[Episode]) -> None:
        config: Any = run.config
        horizon, self.network = config.options.horizon, run.snapshot.network()
        rows = [stack(each.states + each.states[-1:] * (horizon - each.length)) for each in episodes]
        self.states = {key: torch.from_numpy(value) for key, value in stack(rows).items()}
        self.position = self.states["position"]
        self.alive = torch.arange(horizon) < torch.tensor([each.length for each in episodes]).unsqueeze(1)
        self.option = torch.tensor([each.option for each in episodes]).unsqueeze(1).expand_as(self.alive)
        self.paths = [
            (each.option, self.position[i, : each.length + 1].numpy()) for i, each in enumerate(episodes)
        ]
        self.information = {name: self.followed(self.network.encoder, name) for name in ESTIMATES}

    def followed(self, encoder: BottleneckEncoder, estimate: str) -> Tensor:
        """The KL of the option that was followed, at each step (DS-VIC, Eq. 17)."""
        options = self.network.one_hots[: self.network.options]
        return pick(_information(encoder, self.states, options, estimate), self.option)[self.alive]

    def on_map(self, plane: Plane, values: Tensor) -> np.ndarray:
        cells = plane.cells(self.position[:, :-1][self.alive].numpy())
        return cell_means(cells, values.numpy(), plane.shape)


@torch.no_grad()
def score_options(run: Run, seeds: range) -> Evaluation:
    plays, level = _Plays(run, play(run, seeds, keep_states=True)), level_of(run)
    scores = Evaluation(_bounds(run, plays))
    if not level.is_shared:
        plays = _Plays(run, play(level.kept_by(run), seeds[:MOST_MAPPED], keep_states=True))
    plane = Plane.of(run, plays.position.flatten(0, 1).numpy())
    maps = {name: plays.on_map(plane, kl) for name, kl in plays.information.items()}
    if level.is_shared and level.tiles is not None:
        scores |= Evaluation(_aurocs(run, plays, plane, maps))
    return scores | _pictures(run, plays, plane, maps)


def _bounds(run: Run, plays: _Plays) -> dict[str, float]:
    loss, network, position = run.config.loss, plays.network, plays.position
    every_step = loss.name == "diayn"
    if run.trust or not is_foreign(loss.target):
        every_step = getattr(find_class("loss._target_", loss.target), "every_step", every_step)
    log_prob, judged = option_log_probs(
        network, plays.option, position[:, :-1], position[:, 1:], plays.alive, every_step
    )
    # DIAYN is credited with its best step (DS-VIC, footnote 4).
    best = (log_prob.sum(0) / judged.sum(0)).nan_to_num(-1e9).max() if every_step else log_prob[judged].mean()
    return {
        "empowerment": float(empowerment_bound(best, network.options)),
        "information": float(plays.information["prior"].sum()) / len(position),
        "information_mixture": float(plays.information["mixture"].sum()) / len(position),
        "options": network.options,
        "beta": float(network.beta),
    }


def _aurocs(run: Run, plays: _Plays, plane: Plane, maps: dict[str, np.ndarray]) -> dict[str, float]:
    config: Any = run.config
    visited, tiles = ~np.isnan(maps["prior"]), np.asarray(plane.level.tiles)
    wanted = doorways_and_junctions((tiles != WALL) & (tiles != UNSEEN))[visited]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        arguments = run.snapshot.spec, config.model, config.options.max
        untrained = [BottleneckEncoder(*arguments) for _ in range(RANDOM_ENCODERS)]
    metrics = {}
    for name, suffix in zip(ESTIMATES, ("", "_mixture"), strict=True):
        chance_maps = [plays.on_map(plane, plays.followed(encoder, name)) for encoder in untrained]
        chance = [auroc(each[visited], wanted) for each in chance_maps]
        metrics[f"auroc{suffix}"] = auroc(maps[name][visited], wanted)
        metrics[f"auroc{suffix}_random_encoder"] = float(np.mean(chance))
    return metrics


def _pictures(run: Run, plays: _Plays, plane: Plane, maps: dict[str, np.ndarray]) -> Evaluation:
    config: Any = run.config
    other = next(name for name in ESTIMATES if name != config.map_estimate)
    estimates = {"decision_states": config.map_estimate, f"decision_states_{other}": other}

    def mark(axes: Axes) -> None:
        if run.findings.has_maps:
            run.findings.map.mark(axes)

    pictures: dict[str, Any] = {
        name: partial(figures.decision_states, plane, maps[estimate], estimate, mark)
        for name, estimate in estimates.items()
    }
    pictures["option_paths"] = partial(figures.option_paths, plane, plays.paths, plays.network.options)
    pictures["option_ends"] = partial(figures.option_ends, plane, plays.paths, plays.network.options)
    pictures["bounds"] = lambda: figures.bounds(read_metrics(run.folder))
    arrays = {name: maps[estimate] for name, estimate in estimates.items()}
    return Evaluation(figures=pictures, maps=arrays | {"decision_states_extent": plane.extent})
