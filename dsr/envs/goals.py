"""Goal envs, which show an `achieved_goal` and a `desired_goal`, and have a `compute_reward`."""

import gymnasium
import numpy as np

from dsr.envs.observations import vector_slices
from dsr.envs.spec import Field
from dsr.errors import DsrError

ACHIEVED, DESIRED = "achieved_goal", "desired_goal"


def is_goal_env(env: gymnasium.Env, fields: list[Field]) -> bool:
    """Both goals must be arrays of amounts, of one shape. An env with images or boards does not count."""
    goals = [field for field in fields if field.path in ([ACHIEVED], [DESIRED])]
    are_amounts = all(field.form == "amounts" and not field.stack for field in goals)
    are_alike = len(goals) == 2 and goals[0].shape == goals[1].shape
    shows_numbers = all(field.form in ("amounts", "symbols", "text") for field in fields)
    return are_amounts and are_alike and shows_numbers and env.has_wrapper_attr("compute_reward")


def entries_under(fields: list[Field], name: str) -> list[int]:
    """The entries of `vector` that hold one part of the observation, with all the parts inside it."""
    return [
        entry
        for field, entries in vector_slices(fields)
        if f"{field.name}.".startswith(f"{name}.")
        for entry in range(entries.start, entries.stop)
    ]


class GoalReward:
    """An env's `compute_reward`, for many pairs of goals at once."""

    def __init__(self, env: gymnasium.Env) -> None:
        observation, _ = env.reset(seed=0)
        self.compute, self.shape = env.get_wrapper_attr("compute_reward"), np.shape(observation[ACHIEVED])
        achieved, desired = (np.ravel(observation[name]) for name in (ACHIEVED, DESIRED))
        pairs = np.array([achieved, desired, achieved]), np.array([desired, desired, achieved])
        try:
            expected = self._one_by_one(*pairs)
        except LookupError as error:
            raise DsrError(
                f"The env's compute_reward reads {error} from its info, which a replay does not keep. "
                "Give loss=ppo."
            ) from None
        # Most envs take batches, which is a hundred times faster. Others fail in any way, or are just wrong.
        try:
            self.takes_batches = np.array_equal(self._at_once(*pairs), expected)
        except Exception:
            self.takes_batches = False

    def __call__(self, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
        """Both are [pairs, entries]."""
        return self._at_once(achieved, desired) if self.takes_batches else self._one_by_one(achieved, desired)

    def _at_once(self, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
        goals = (each.reshape(-1, *self.shape) for each in (achieved, desired))
        return np.asarray(self.compute(*goals, np.full(len(achieved), {})), np.float32)

    def _one_by_one(self, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
        goals = (each.reshape(-1, *self.shape) for each in (achieved, desired))
        return np.array([self.compute(*pair, {}) for pair in zip(*goals, strict=True)], np.float32).ravel()
