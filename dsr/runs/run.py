"""A run folder, opened."""

from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

import gymnasium

from dsr.commands import resume_command
from dsr.envs import backend_for
from dsr.envs.base import Backend
from dsr.errors import DsrError
from dsr.runs.checkpoint import has_learnt, read_checkpoint, snapshot_of
from dsr.runs.folder import CHECKPOINT, FINISHED_CHECKPOINT
from dsr.runs.policy import Policy
from dsr.runs.settings import SavedSettings
from dsr.runs.trust import env_risks, untrusted


class SavedRun:
    """A run's settings, weights, env and policy."""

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

    def __getstate__(self) -> dict[str, Any]:
        """Envs, and whatever has been worked out with them, stay behind."""
        kept = {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
        return kept | {"_masked_envs": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _masked_envs=WeakSet())

    def make_env(self, render: bool = False) -> gymnasium.Env:
        """The stock Gymnasium env, with its preprocessing, that the run is scored on."""
        env = self.backend.stock(render)
        if self.snapshot.spec.has_action_mask:
            self._masked_envs.add(env)
        return env

    def policy(self, seed: int = 0, option: int | None = None) -> Policy:
        """The trained policy. A discovery run's follows `option`, or draws one for each episode."""
        return Policy(self.snapshot, seed, option, self._masked_envs)

    @cached_property
    def backend(self) -> Backend:
        if not (self.trust or self._saved.is_own):
            for risk in env_risks(self.config.env.model_dump(), self.folder):
                raise untrusted(risk)
        return backend_for(self.config.env, self.snapshot.spec)

    def on_layout(self, seed: int) -> Self:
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
