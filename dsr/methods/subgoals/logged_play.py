"""`data=`: logged episodes in place of random play."""

from contextlib import closing
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

from dsr.envs.base import Backend, BatchedEnv, as_tensordict, success_code
from dsr.envs.logged import LOGGED_ACTION, Logged, check_is_lossless, mismatch
from dsr.envs.observations import Arrays, stack
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError


def logged_spec(spec: EnvSpec) -> EnvSpec:
    """A dataset holds no simulator to ask for a position, and need not hold masks."""
    if spec.position and spec.position.source not in ("vector", "thumbnail", "observation"):
        spec = spec.model_copy(update={"position": None, "extras": []})
    return spec.model_copy(update={"statistics": []})


def logged_history(data: str, backend: Backend, spec: EnvSpec, most_steps: int) -> TensorDict:
    """The first episodes of a dataset, laid out as `FrameReplay.history` is."""
    env, episodes = Logged(data), list[TensorDict]()
    with closing(backend.stock()) as stock:
        if difference := mismatch(env.dataset, stock):
            raise DsrError(
                f"data={data} is not of this env: {difference}. Leave the env out, or name its own."
            )
    check_is_lossless(env.dataset, data, spec.fields)
    unmasked, steps = spec.model_copy(update={"has_action_mask": False}), 0
    while steps < min(most_steps, env.dataset.total_steps):
        try:
            episode = _next_episode(env, backend, unmasked, most_steps - steps)
        except (DsrError, LookupError, OSError) as error:
            raise DsrError(f"Episode {env.index} of data={data} does not fit its spaces: {error}") from None
        if spec.frame_stack > 1:  # A replay keeps each frame once.
            episode = [row | {"pixels": row["pixels"][-1:]} for row in episode]
        episodes.append(as_tensordict(stack(episode), len(episode)))
        steps += len(episode) - 1
    return TensorDict.cat(episodes)


def _next_episode(env: Logged, backend: Backend, spec: EnvSpec, most_steps: int) -> list[Arrays]:
    observation, info = env.reset()
    rows, success, has_ended = [backend.read(spec, env, observation, info)], None, False
    while not has_ended and len(rows) <= most_steps:
        observation, reward, terminated, truncated, info = env.step(None)
        step = {"action": spec.action.from_env(info[LOGGED_ACTION]), "reward": np.float32(reward)}
        rows[-1] |= step | {"acted": np.True_, "terminated": np.bool_(terminated)}  # type: ignore[arg-type]
        rows.append(backend.read(spec, env, observation, info))
        success, has_ended = backend.success(success, reward, terminated, info), terminated or truncated
    rows[-1] = {key: np.zeros_like(value) for key, value in rows[0].items()} | rows[-1]
    return [row | {"step": np.array(step), "success": success_code(success)} for step, row in enumerate(rows)]


class LoggedEnvs(BatchedEnv):
    """Each env cycles through the episodes, and puts the logged action in place of the one that it gets."""

    def __init__(self, history: TensorDict, spec: EnvSpec, size: int, seed: int) -> None:
        super().__init__(spec, size)
        self.columns = {key: value.numpy() for key, value in history.items()}
        self.starts = np.flatnonzero(self.columns["step"] == 0)
        self.rows = self.starts[
            np.random.default_rng(seed).permutation(max(size, len(self.starts)))[:size] % len(self.starts)
        ]

    def _observe(self) -> Arrays:
        spec = self.env_spec
        states = {key: self.columns[key][self.rows] for key in (*spec.shapes, *spec.extras)}
        return states | {key: np.ones((self.size, spec.action.width), bool) for key in spec.mask_keys}

    def restart(self, which: np.ndarray) -> Arrays:
        following = np.searchsorted(self.starts, self.rows[which]) % len(self.starts)
        self.rows[which] = self.starts[following]
        return self._observe()

    def _advance(self, tensordict: TensorDict) -> tuple[TensorDict, Arrays]:
        return super()._advance(tensordict.set("action", torch.from_numpy(self.columns["action"][self.rows])))

    def advance(self, action: np.ndarray) -> tuple[Arrays, Arrays, Arrays]:
        outcome = {key: self.columns[key][self.rows] for key in ("reward", "terminated", "success")}
        self.rows += 1
        has_ended = ~self.columns["acted"][self.rows]
        return (
            self._observe(),
            outcome | {"truncated": has_ended & ~outcome["terminated"]},
            self.restart(has_ended),
        )

    def save(self) -> dict[str, Any]:
        return {"rows": torch.tensor(self.rows)}

    def restore(self, state: dict[str, Any]) -> None:
        self.rows = state["rows"].numpy().copy()
        if self.rows.max() >= len(self.columns["step"]):
            raise DsrError("The dataset has changed since this run began. Start a new run.")
        self.pending["observation"] = self._observe() | {
            "is_init": self.columns["step"][self.rows, None] == 0
        }
