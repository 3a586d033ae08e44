"""`dsr.load`: a trained run, for use from Python."""

from collections.abc import Sequence
from contextlib import closing
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import gymnasium
import numpy as np
import torch

from dsr.bonuses import Bonus
from dsr.bonuses.pellets import saved_pellets
from dsr.commands import resume_command
from dsr.envs import backend_for
from dsr.envs.base import Backend
from dsr.envs.coordinates import shown_position
from dsr.envs.grid.tiles import objects_in
from dsr.envs.observations import read, rebuilt, stack
from dsr.errors import DsrError
from dsr.runs.checkpoint import has_learnt, read_checkpoint, snapshot_of
from dsr.runs.folder import CHECKPOINT, FINISHED_CHECKPOINT, MAPS
from dsr.runs.frozen import bonus_risks, episode_batch, frozen_bonus
from dsr.runs.policy import Policy
from dsr.runs.settings import SavedSettings
from dsr.runs.trust import env_risks, untrusted
from dsr.subgoals.found import Subgoal
from dsr.subgoals.partitions import Partitions

if TYPE_CHECKING:
    from dsr.analysis.findings import Findings


class Run:
    def __init__(self, folder: Path, trust: bool, checkpoint_name: str | None = None) -> None:
        self.folder, self.trust = folder, trust
        self._masked_envs: WeakSet[Any] = WeakSet()
        self._saved = SavedSettings(folder)
        self.config, self.summary = self._saved.config(trust), self._saved.summary
        checkpoint = read_checkpoint(folder, checkpoint_name or CHECKPOINT)
        is_being_extended = self.summary and self.summary["steps"] != checkpoint["dsr"]["steps"]
        if is_being_extended and not checkpoint_name:
            checkpoint = read_checkpoint(folder, FINISHED_CHECKPOINT)
        self.steps: int = checkpoint["dsr"]["steps"]
        """The steps that its weights were trained for."""
        self.has_learnt = has_learnt(checkpoint)
        self.snapshot = snapshot_of(folder, self.config, checkpoint, trust)
        self.snapshot.caveats = self.summary["caveats"] if self.summary else []

    def __repr__(self) -> str:
        return f"<{self.config.stage} run in {self.folder}>"

    def make_env(self, render: bool = False) -> gymnasium.Env:
        """The stock Gymnasium env, with its preprocessing, that the run is scored on."""
        env = self.backend.stock(render)
        if self.snapshot.spec.has_action_mask:
            self._masked_envs.add(env)
        return env

    def policy(self, seed: int = 0, option: int | None = None) -> Policy:
        """The trained policy. A discovery run's follows `option`, or draws one for each episode."""
        return Policy(self.snapshot, seed, option, self._masked_envs)

    def subgoals(self) -> list[Subgoal]:
        """Best first. Events and decision states are found by playing up to 50 held-out episodes."""
        found, spec = self.findings.found, self.snapshot.spec
        if not found:
            return []
        with closing(self.make_env()) as env:
            template, _ = env.reset(seed=0)
        subgoals = []
        for each in found:
            arrays = {key: value.numpy() for key, value in each.state.items()}
            observation = rebuilt(spec.fields, arrays, template)
            position = shown_position(spec, arrays.get("position", np.zeros(0)))
            subgoals.append(Subgoal(each.kind, observation, position, each.score, each.visits))
        return subgoals

    def salience(self, observations: Sequence[Any], actions: Sequence[Any]) -> np.ndarray:
        """How much of a subgoal each step of one episode is. Give T + 1 observations and T actions."""
        spec = self.snapshot.spec
        if len(observations) != len(actions) + 1:
            raise DsrError(
                f"Give T + 1 observations and T actions, not {len(observations)} and {len(actions)}."
            )
        taken = [spec.action.from_env(action) for action in actions]
        if not taken:
            return np.zeros(0, np.float32)
        states = [read(spec.fields, observation) for observation in observations]
        if self.snapshot.source and self.snapshot.source.spec.shapes.keys() - states[0].keys():
            raise DsrError("Its salience reads the vector to the goal. Use the pretrained run's own.")
        if spec.only_rooms:
            spec.check_sees(objects_in(stack(states)["grid"]))
        with torch.no_grad():
            return self.bonus.salience_of(episode_batch(states, taken)).float().numpy()

    def maps(self) -> dict[str, np.ndarray]:
        """Arrays [x, y] over `figures.axes`, and their `extent`, as in `maps.npz`."""
        if not (self.folder / MAPS).is_file():
            return self.findings.maps()
        with np.load(self.folder / MAPS, allow_pickle=False) as arrays:
            return dict(arrays)

    @property
    def can_build_bonus(self) -> bool:
        return self.trust or not bonus_risks(getattr(self.config, "bonus", None))

    @cached_property
    def bonus(self) -> Bonus:
        return frozen_bonus(self.snapshot)

    @cached_property
    def findings(self) -> "Findings":
        return self.config.stage_class.findings(self)

    def distance(self, a: Any, b: Any) -> np.ndarray:
        """The learnt distance between two batches of single observations, row by row."""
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
    def _partitions(self) -> Partitions | None:
        pellets = saved_pellets(self.snapshot)
        return pellets.partitions if pellets else None

    @property
    def has_partitions(self) -> bool:
        return self._partitions is not None

    @property
    def partitions(self) -> Partitions:
        if self._partitions is None:
            raise DsrError(
                f"{self.folder} has no distance. Load an ee_pretrain run, or one with bonus=pellets."
            )
        return self._partitions

    @cached_property
    def backend(self) -> Backend:
        if not (self.trust or self._saved.is_own):
            for risk in env_risks(self.config.env.model_dump(), self.folder):
                raise untrusted(risk)
        return backend_for(self.config.env, self.snapshot.spec)

    def on_layout(self, seed: int) -> "Run":
        """The same run, in an env that keeps this one layout."""
        other = copy(self)
        settings = self.backend.settings.model_copy(update={"layout_seed": seed})
        other.backend = backend_for(settings, self.snapshot.spec)
        return other

    def check_is_finished(self) -> None:
        if self.summary is None:
            raise DsrError(
                f"{self.folder} is unfinished, at step {self.steps:,} of {self.config.steps:,}. "
                f"Go on with `{resume_command(self.folder)}`; "
                f"with steps={max(self.steps, 1)} it ends where it is."
            )

    def check_has_learnt(self) -> None:
        if not self.has_learnt:
            raise DsrError(
                f"{self.folder} ended inside its warm-up, so its weights are untrained. "
                f"Extend it with `{resume_command(self.folder)}` and a larger steps=."
            )


def load(folder: str | Path, trust: bool = False) -> Run:
    """Open a run folder. No class that it names outside dsr is imported unless you `trust` it."""
    return Run(Path(folder).expanduser(), trust)


def load_finished(folder: str | Path, trust: bool) -> Run:
    """As the commands do, which trust the user's own runs."""
    path = Path(folder).expanduser()
    run = Run(path, trust or SavedSettings(path).is_own)
    run.check_is_finished()
    return run
