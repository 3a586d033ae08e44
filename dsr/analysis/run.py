"""`dsr.load`: a trained run with its subgoals, for use from Python."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

from dsr.analysis.episodes import episode_batch
from dsr.analysis.findings import Findings, SubgoalSet, usual_seeds
from dsr.analysis.subgoal import Found, Subgoal, id_of, ids_of
from dsr.envs.grid.tiles import objects_in
from dsr.envs.observations import read, rebuilt, stack
from dsr.errors import DsrError
from dsr.runs.folder import MAPS
from dsr.runs.policy import NO_SKILLS, Policy
from dsr.runs.run import SavedRun
from dsr.runs.settings import SavedSettings
from dsr.runs.trust import bonus_risks


class Run(SavedRun):
    @property
    def can_build_bonus(self) -> bool:
        """False if the bonus is a stranger's code that the user has not trusted."""
        return self.trust or not bonus_risks(self.config.plain().get("bonus", {}))

    @cached_property
    def bonus(self) -> SubgoalSet:
        return self.config.stage_class.frozen_bonus(self.snapshot)

    def policy(
        self,
        seed: int = 0,
        option: int | None = None,
        subgoal: int | str | None = None,
        goal: Mapping[str, Any] | None = None,
    ) -> Policy:
        """The trained policy. A skills run's heads for `subgoal`, or sets itself one after another.

        With a `goal`, such as `{"achieved_goal": [1.3, 0.7, 0.6]}`, it brings those parts to those values.
        """
        if subgoal is not None and goal is not None:
            raise DsrError("Give a policy either a subgoal or a goal.")
        policy = super().policy(seed, option)
        if subgoal is not None:
            policy.ask_for(ids_of(subgoal, self.skills()))
        if goal is not None:
            policy.aim_at(goal)
        return policy

    def skills(self) -> list[Found]:
        """The subgoals that its policy can be asked for, by id."""
        if not self.config.stage_class.has_skills(self.snapshot):
            raise DsrError(NO_SKILLS)
        return sorted(self.bonus.listed(), key=lambda each: each.id or 0)

    def skill_id(self, subgoal: int | str) -> int:
        return id_of(subgoal, self.skills())

    def plan(self, observation: Any, subgoal: int | str) -> list[int]:
        """The ids of the events that lead from this observation to the subgoal, in order and with repeats."""
        spec = self.snapshot.spec
        state = read(spec.fields, observation)
        return self.bonus.plan(state, id_of(subgoal, self.bonus.listed()))

    @cached_property
    def findings(self) -> Findings:
        """Its subgoals, as the episodes behind its summary meet them."""
        return Findings(self, self.bonus, usual_seeds(self))

    def findings_on(self, seeds: range) -> Findings:
        return self.findings if seeds == usual_seeds(self) else Findings(self, self.bonus, seeds)

    def subgoals(self) -> list[Subgoal]:
        """Best first. Decision states are found by playing up to 50 held-out episodes."""
        found, spec = self.findings.found, self.snapshot.spec
        if not found:
            return []
        with closing(self.make_env()) as env:
            template, _ = env.reset(seed=0)
        subgoals = []
        for rank, each in enumerate(found):
            arrays = {key: value.numpy() for key, value in each.state.items()}
            subgoals.append(Subgoal.of(each, rank, spec, rebuilt(spec.fields, arrays, template)))
        return subgoals

    @torch.no_grad()
    def salience(self, observations: Sequence[Any], actions: Sequence[Any]) -> np.ndarray:
        """How much of a subgoal each step of one episode is. Give T + 1 observations and T actions."""
        episode = self._episode(observations, actions)
        return np.zeros(0, np.float32) if episode is None else self.bonus.salience_of(episode).float().numpy()

    @torch.no_grad()
    def events(self, observations: Sequence[Any], actions: Sequence[Any]) -> np.ndarray:
        """The id of the subgoal that each step of one episode reached, or -1."""
        episode = self._episode(observations, actions)
        return np.zeros(0, np.int64) if episode is None else self.bonus.ids_of(episode)

    def _episode(self, observations: Sequence[Any], actions: Sequence[Any]) -> TensorDict | None:
        spec = self.snapshot.spec
        if len(observations) != len(actions) + 1:
            raise DsrError(
                f"Give T + 1 observations and T actions, not {len(observations)} and {len(actions)}."
            )
        taken = [spec.action.from_env(action) for action in actions]
        if not taken:
            return None
        states = [read(spec.fields, observation) for observation in observations]
        if self.snapshot.source and self.snapshot.source.spec.shapes.keys() - states[0].keys():
            raise DsrError("Its salience reads the vector to the goal. Use the pretrained run's own.")
        if spec.only_rooms:
            spec.check_sees(objects_in(stack(states)["grid"]))
        return episode_batch(states, taken)

    def maps(self) -> dict[str, np.ndarray]:
        """Arrays [x, y] over `figures.axes`, and their `extent`, as in `maps.npz`."""
        if not (self.folder / MAPS).is_file():
            return self.findings.maps()
        with np.load(self.folder / MAPS, allow_pickle=False) as arrays:
            return dict(arrays)

    def distance(self, a: Any, b: Any) -> np.ndarray:
        """The learnt distance between two batches of single observations, row by row."""
        if len(a) != len(b) and 1 not in (len(a), len(b)):
            raise DsrError(f"distance needs two batches of one length, not {len(a)} and {len(b)}.")
        if not (len(a) and len(b)):
            return np.zeros(0, np.float32)
        return self.bonus.distance_between(self._states(a), self._states(b)).numpy()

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


def load(folder: str | Path, trust: bool = False) -> Run:
    """Open a run folder. No class that it names outside dsr is imported unless you `trust` it."""
    return Run(Path(folder).expanduser(), trust)


def load_finished(folder: str | Path, trust: bool) -> Run:
    """As the commands do, which trust the user's own runs."""
    path = Path(folder).expanduser()
    run = Run(path, trust or SavedSettings(path).is_own)
    run.check_is_finished()
    return run
