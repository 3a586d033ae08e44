"""Scoring a discovery run: its two bounds, and how well its map finds doorways and junctions."""

from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from dsr.analysis import figures
from dsr.analysis.episodes import Episode
from dsr.analysis.results import Evaluation
from dsr.analysis.statistics import auroc
from dsr.config.components import find_class
from dsr.envs.grid.tiles import UNSEEN, WALL
from dsr.envs.observations import stack
from dsr.functional.decision_states import empowerment_bound, mixture_information, prior_information
from dsr.functional.policy_gradient import pick
from dsr.losses.discovery import option_log_probs
from dsr.models.bottleneck import BottleneckEncoder
from dsr.runs.folder import read_metrics
from dsr.runs.run import Run
from dsr.runs.trust import is_foreign

ESTIMATES = ("prior", "mixture")
RANDOM_ENCODERS = 3
CHUNK, PAIRS_IN_A_CHUNK = 50, 200_000
"""Episodes that are encoded at once, and pairs of options that the mixture compares for each step of them."""


def doorways_and_junctions(passable: np.ndarray) -> np.ndarray:
    """Cells outside any open 2x2 block, that either open onto one or join three ways."""
    wide = ndimage.binary_opening(passable, np.ones((2, 2)))
    neighbours = ndimage.convolve(passable.astype(int), [[0, 1, 0], [1, 0, 1], [0, 1, 0]], mode="constant")
    return passable & ~wide & (ndimage.binary_dilation(wide) | (neighbours >= 3))


def cell_means(cells: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The mean value in each cell, and NaN in those never visited."""
    flat, size = np.ravel_multi_index(tuple(cells.T), shape, mode="clip"), int(np.prod(shape))
    with np.errstate(invalid="ignore"):
        return (np.bincount(flat, values, size) / np.bincount(flat, minlength=size)).reshape(shape)


def _information(
    encoder: BottleneckEncoder, states: dict[str, Tensor], options: Tensor, estimate: str
) -> Tensor:
    """The KL at each state that an episode acted in, under each option: [episodes, time, options]."""
    chunk = max(1, min(CHUNK, PAIRS_IN_A_CHUNK // len(options) ** 2))
    results, generator = [], torch.Generator().manual_seed(0)
    for rows in torch.arange(len(states["position"])).split(chunk):
        features = encoder.features({key: states[key][rows, :-1] for key in encoder.features.shapes})
        memory = encoder.memory.gru(features.transpose(0, 1))[0].transpose(0, 1)
        mean, log_std = encoder(memory.unsqueeze(-2), options)
        if estimate == "prior":
            results.append(prior_information(mean, log_std))
        else:
            # Each state has its own samples, so that their error averages out of a cell's mean.
            noise = torch.randn(*mean.shape[:2], 1, *mean.shape[2:], generator=generator)
            results.append(mixture_information(mean, log_std, torch.cat([noise, -noise], 2)))
    return torch.cat(results)


@torch.no_grad()
def score_options(run: Run, episodes: list[Episode]) -> Evaluation:
    config: Any = run.config
    spec, network = run.snapshot.spec, run.snapshot.network()
    horizon = config.options.horizon
    rows = [stack(episode.states + episode.states[-1:] * (horizon - episode.length)) for episode in episodes]
    states = {key: torch.from_numpy(value) for key, value in stack(rows).items()}
    position, options = states["position"], network.one_hots[: network.options]
    alive = torch.arange(horizon) < torch.tensor([episode.length for episode in episodes]).unsqueeze(1)
    option = torch.tensor([episode.option for episode in episodes]).unsqueeze(1).expand_as(alive)

    every_step = config.loss.name == "diayn"
    if run.trust or not is_foreign(config.loss.target):
        every_step = getattr(find_class("loss._target_", config.loss.target), "every_step", every_step)
    log_prob, judged = option_log_probs(network, option, position[:, :-1], position[:, 1:], alive, every_step)
    # DIAYN is credited with its best step (DS-VIC, footnote 4).
    best = (log_prob.sum(0) / judged.sum(0)).nan_to_num(-1e9).max() if every_step else log_prob[judged].mean()

    def followed(encoder: BottleneckEncoder, estimate: str) -> Tensor:
        """The KL of the option that was followed, at each step (DS-VIC, Eq. 17)."""
        return pick(_information(encoder, states, options, estimate), option)[alive]

    information = {name: followed(network.encoder, name) for name in ESTIMATES}
    metrics = {
        "empowerment": float(empowerment_bound(best, network.options)),
        "information": float(information["prior"].sum()) / len(episodes),
        "information_mixture": float(information["mixture"].sum()) / len(episodes),
        "options": network.options,
        "beta": float(network.beta),
    }

    plane = figures.Plane.of(run, position.flatten(0, 1).numpy())
    cells = plane.cells(position[:, :-1][alive].numpy())

    def as_map(kl: Tensor) -> np.ndarray:
        return cell_means(cells, kl.numpy(), plane.shape)

    maps = {name: as_map(kl) for name, kl in information.items()}
    if plane.level is not None:
        visited = ~np.isnan(maps["prior"])
        wanted = doorways_and_junctions((plane.level != WALL) & (plane.level != UNSEEN))[visited]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(config.seed)
            untrained = [
                BottleneckEncoder(spec, config.model, config.options.max) for _ in range(RANDOM_ENCODERS)
            ]
        for name, suffix in zip(ESTIMATES, ("", "_mixture"), strict=True):
            chance = [auroc(as_map(followed(encoder, name))[visited], wanted) for encoder in untrained]
            metrics[f"auroc{suffix}"] = auroc(maps[name][visited], wanted)
            metrics[f"auroc{suffix}_random_encoder"] = float(np.mean(chance))

    paths = [
        (episode.option, position[i, : episode.length + 1].numpy()) for i, episode in enumerate(episodes)
    ]
    other = next(name for name in ESTIMATES if name != config.map_estimate)
    pictures: dict[str, Any] = {
        "decision_states": partial(
            figures.decision_states, plane, maps[config.map_estimate], config.map_estimate
        ),
        f"decision_states_{other}": partial(figures.decision_states, plane, maps[other], other),
        "option_paths": partial(figures.option_paths, plane, paths, network.options),
        "option_ends": partial(figures.option_ends, plane, paths, network.options),
        "bounds": lambda: figures.bounds(read_metrics(run.folder)),
    }
    arrays = {"decision_states": maps[config.map_estimate], f"decision_states_{other}": maps[other]}
    return Evaluation(metrics, pictures, maps=arrays | {"decision_states_extent": plane.extent})
