"""`stage=goal_transfer` on a goal env: the reacher learns the task in hindsight.

With `bonus=none` this is plain hindsight replay: no objects and no waypoints, and the env's own reward.
"""

from contextlib import closing
from typing import Any

import numpy as np

from dsr.config.schema import RewardConfig
from dsr.envs import backend_for
from dsr.envs.goals import GoalReward
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.methods.subgoals.reaching.stage import ReacherConfig, ReachingStage
from dsr.methods.subgoals.reaching.wishes import covers_the_task, task_wish
from dsr.runs.snapshot import Snapshot

DISCOVERY_STEPS = 4096
"""The search for objects goes on while the task is learnt, so discovery can be short."""


class ReachingTransferConfig(ReacherConfig, RewardConfig):
    subgoals_agent: bool = False
    """Choose the agent that `bonus=subgoals` would get for any other bonus, to compare the two fairly."""


class ReachingTransfer(ReachingStage):
    config_class = ReachingTransferConfig
    inherits_env = "unless_named"
    with_no_subgoals = None
    baseline_name = "Plain hindsight"
    baseline_sections = ("hindsight", "replay")

    def __init__(self, config: ReachingTransferConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        if not spec.is_goal_env:
            raise DsrError(
                "In stage=goal_transfer, agent=reacher needs a goal env: one that shows arrays achieved_goal "
                "and desired_goal, and has a compute_reward. Give loss=ppo."
            )
        super().__init__(config, spec, source)
        if not covers_the_task(self.network.atlas):
            self.network.atlas.update([], [])
        if not self.subgoals:
            with closing(backend_for(config.env).stock()) as env:
                self.reward = GoalReward(env)

    def wishes(self, which: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """The env's own goals. Ours come from any episode, which shows more pairs of a state and a goal."""
        atlas = self.network.atlas
        targets = task_wish(atlas).targets(vectors)
        return atlas.positions(which, np.roll(targets, 1, axis=0) if self.subgoals else targets)

    @classmethod
    def pretraining_steps(cls, config: Any, spec: EnvSpec, usual: int) -> int:
        return DISCOVERY_STEPS
