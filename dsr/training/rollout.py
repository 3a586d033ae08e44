"""One rank's envs, with the actor that plays them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tensordict import TensorDict

from dsr import ranks
from dsr.data.collection import collect
from dsr.envs.base import BatchedEnv
from dsr.models.actors import Actor, EarlyActor
from dsr.training.episodes import EpisodeTracker


@dataclass
class Rollout:
    env: BatchedEnv
    actor: Actor
    tracker: EpisodeTracker
    length: int
    restarts_each_batch: bool
    batches: Iterator[TensorDict] | None = None
    has_failed: bool = False
    """Some rank's env has raised. The weights are sound, and the episodes under way are lost."""
    is_collecting: bool = False

    def __post_init__(self) -> None:
        self.early = EarlyActor(self.actor) if self.env.works_ahead else None

    def act_ahead(self) -> None:
        """Choose the next actions now, so that the emulators work while the stage learns."""
        if self.early:
            self.env.send(self.early.decide(self.env.upcoming).numpy())

    def next_batch(self) -> TensorDict:
        failure: Exception | None = None
        try:
            self.is_collecting = True
            self.batches = self.batches or collect(
                self.env, self.early or self.actor, self.length, self.restarts_each_batch
            )
            batch = next(self.batches)
        except Exception as error:
            failure = error
        self.is_collecting = False
        if ranks.on_any(failure is not None):
            self.has_failed = True
            raise failure or ranks.shared_error("An env of another rank has failed.")
        return batch

    def save(self) -> dict[str, Any]:
        return {
            "env": self.env.save() if not self.has_failed else {},
            "actor": {key: value.cpu() for key, value in self.actor.per_env.items()},
            "tracker": self.tracker.save(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        if saved["env"]:  # Otherwise new episodes start.
            self.env.restore(saved["env"])
            self.actor.per_env = saved["actor"]
            self.tracker.restore(saved["tracker"])
