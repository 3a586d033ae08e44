"""`dsr.load`: a trained run, for use from Python."""

from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch

from dsr.config.saved import read_config
from dsr.config.sections import GymSettings
from dsr.envs import backend_for
from dsr.envs.base import Backend
from dsr.envs.observations import read, stack
from dsr.errors import DsrError
from dsr.runs.checkpoint import read_checkpoint, snapshot_of
from dsr.runs.folder import read_summary
from dsr.runs.policy import Policy, saved_pellets
from dsr.subgoals.partitions import Partitions


class Run:
    def __init__(self, folder: Path, trust: bool) -> None:
        self.folder = folder
        self.config = read_config(folder)
        self.summary = read_summary(folder)
        self.trust = trust
        self.snapshot = snapshot_of(folder, read_checkpoint(folder))

    def __repr__(self) -> str:
        return f"<{self.config.stage} run in {self.folder}>"

    def make_env(self, render: bool = False) -> gymnasium.Env:
        """The stock Gymnasium env, with its preprocessing, that the run is scored on."""
        return self.backend.stock(render)

    def policy(self, seed: int = 0, option: int | None = None) -> Policy:
        """The trained policy. A discovery run's follows `option`, or draws one for each episode."""
        return Policy(self.snapshot, seed, option)

    def distance(self, a: Any, b: Any) -> np.ndarray:
        """The exploration-effort distance between two batches of single observations, row by row."""
        partitions = self.partitions
        if len(a) != len(b) and 1 not in (len(a), len(b)):
            raise DsrError(f"distance needs two batches of one length, not {len(a)} and {len(b)}.")
        if not (len(a) and len(b)):
            return np.zeros(0, np.float32)
        return partitions.distance(self._states(a), self._states(b)).numpy()

    def _states(self, observations: Any) -> dict[str, torch.Tensor]:
        spec = self.snapshot.spec
        if spec.frame_stack > 1:
            frames, shape = np.array(observations), spec.shapes["pixels"][1:]
            if frames.shape[1:] != shape or frames.dtype != np.uint8:
                raise DsrError(
                    f"distance reads uint8 frames [n, {shape[0]}, {shape[1]}], "
                    f"not {frames.dtype} {list(frames.shape)}."
                )
            arrays = {"pixels": frames[:, None]}
        else:
            arrays = stack([read(spec.fields, observation) for observation in observations])
        return {key: torch.from_numpy(value) for key, value in arrays.items()}

    @cached_property
    def partitions(self) -> Partitions:
        if not self.snapshot.has_pellets:
            raise DsrError(
                f"{self.folder} has no distance. Load an ee_pretrain run, or one with bonus=pellets."
            )
        return saved_pellets(self.snapshot).partitions

    @cached_property
    def backend(self) -> Backend:
        settings = self.config.env
        if isinstance(settings, GymSettings) and ":" in settings.id and not self.trust:
            module = find_spec(settings.id.split(":")[0].split(".")[0])
            places = [module.origin, *(module.submodule_search_locations or [])] if module else []
            if any(Path(place).resolve().is_relative_to(self.folder.resolve()) for place in places if place):
                raise untrusted(settings.id)
        return backend_for(settings)


def untrusted(name: str) -> DsrError:
    return DsrError(
        f"This run names the code {name}. To allow it, pass trust=True to dsr.load, or --trust to dsr-eval."
    )


def load(folder: str | Path, trust: bool = False) -> Run:
    """Open a run folder. No class that it names outside dsr is imported unless you `trust` it."""
    return Run(Path(folder).expanduser(), trust)
