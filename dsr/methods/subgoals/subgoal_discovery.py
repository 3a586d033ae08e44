"""`stage=subgoal_discovery`: control features, events and places, from random play."""

from pathlib import Path
from typing import Any

from lightning.pytorch import Callback
from tensordict import TensorDict
from torch.optim import Optimizer

from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.config.types import Count, Repeats, Section, Size
from dsr.envs import backend_for
from dsr.envs.base import Backend, BatchedEnv
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.events.search import MOST_EVENTS
from dsr.methods.subgoals.logged_play import LoggedEnvs, logged_history, logged_spec
from dsr.methods.subgoals.migration import rebuild_events
from dsr.methods.subgoals.model import PAIR_KEYS, SubgoalModel
from dsr.methods.subgoals.places.places import MOST_PLACES
from dsr.methods.subgoals.random_play import HoldingActor
from dsr.methods.subgoals.stored_positions import add_positions, with_positions
from dsr.models.actors import Actor
from dsr.runs.snapshot import Snapshot
from dsr.training.off_policy import OffPolicyConfig, OffPolicyStage
from dsr.training.schedules import LinearDecay

SCORED_STEPS = 1000
"""Held-out episodes of random play are cut at this length."""
SEARCH_BYTES, LABEL_BYTES = 1000, 20
"""What the searches need for each stored step, beside the step itself, and for each label of its action."""
NOTHING_FOUND = "It found no event and no place, so its bonus pays only for new states."
EVENTS_CAPPED = f"It keeps only its first {MOST_EVENTS} events. There may be more."
POLICY_ESTIMATED = (
    "The policy behind its data is estimated. Where that policy never varies, what it causes cannot be told "
    "from what merely happens at the same time."
)
PLACES_CAPPED = f"It keeps only its {MOST_PLACES} best places. There may be more."


class FeatureSettings(Section):
    batch: Size
    """Pairs of states in an update."""
    every: Count
    """Steps between updates."""


class PlaySettings(Section):
    length: Repeats
    """Steps of each env in a batch."""
    longest_hold: Repeats
    """The most steps for which random play holds an action."""


class SubgoalConfig(OffPolicyConfig):
    features: FeatureSettings
    play: PlaySettings
    data: str | None = None
    """A local Minari dataset, by id or folder. Its episodes take the place of random play."""


class SubgoalDiscovery(OffPolicyStage):
    config: SubgoalConfig
    network: SubgoalModel
    config_class = SubgoalConfig
    losses = ("inverse",)
    curves = ("action_confidence", "loss_length")
    return_name = "return"
    gif_steps = 300  # Random play is not worth a long film, and drawing it can take longer than learning.
    next_stages = ("goal_transfer",)
    has_task = False
    later_loss_key = "bonus.loss"

    def __init__(self, config: SubgoalConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__(config, logged_spec(spec) if config.data else spec, source)
        spec, self.logged = self.spec, None
        if config.data:
            most_steps = min(config.steps, config.replay.size)
            self.logged = logged_history(config.data, backend_for(config.env, spec), spec, most_steps)
            self.staggers = False
        self.length = config.play.length
        self.network = self.build_network(config, spec)
        self.loss = self.build_loss(PAIR_KEYS, network=self.network.ruler.features)
        self._fitted_at = 0

    def learn(self, batch: TensorDict) -> None:
        self.store(batch)
        settings = self.config.features
        for size in self.updates_due(settings.batch, settings.every) if self.is_warm else []:
            self.descent.update(self.loss, self.replay.sample_near_pairs(size), "features")

    def find_subgoals(self) -> None:
        """Find the events and places that the play so far shows. All ranks call this together."""
        if not self.is_warm or self._fitted_at == self.steps:
            return
        # The replay may hold a logged episode many times over, which would pass for more evidence.
        history = self.history_of_all_ranks() if self.logged is None else self.logged
        add_positions(history, self.spec)
        if not self.remaining_batches():
            self.network.ignore_settings(history)
        self.network.fit(history, is_logged=self.logged is not None)
        if not self.remaining_batches():
            self.network.events.settled = len(self.network.events)
        self._fitted_at = self.steps

    def on_train_epoch_end(self) -> None:
        self.find_subgoals()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Any checkpoint can turn out to be a run's last."""
        self.find_subgoals()
        checkpoint["state_dict"] = self.state_dict()
        super().on_save_checkpoint(checkpoint)

    def peak_bytes_per_step(self, stored: int, world_size: int) -> float:
        """Every rank makes a copy of the whole replay to find the subgoals, and a second one to gather it."""
        labels = sum(self.network.events.actions.sizes)
        copies = 1 if world_size == 1 else 2
        local_ranks = world_size / self.config.trainer.num_nodes
        gathered = local_ranks * (copies * stored + SEARCH_BYTES + LABEL_BYTES * labels)
        return copies * super().peak_bytes_per_step(stored, world_size) + gathered

    def stored_spec(self) -> EnvSpec:
        return with_positions(super().stored_spec())

    def make_envs(self, backend: Backend, envs: int, seed: int) -> BatchedEnv:
        if self.logged is None:
            return super().make_envs(backend, envs, seed)
        return LoggedEnvs(self.logged, self.spec, envs, seed)

    def make_actor(self) -> Actor:
        return HoldingActor(self.spec, self.config.play.longest_hold)

    def make_optimizers(self) -> dict[str, Optimizer]:
        return {"features": self.make_optimizer(self.loss.parameters())}

    def schedules(self) -> list[Callback]:
        return [LinearDecay("features")]

    @classmethod
    def build_network(cls, config: SubgoalConfig, spec: EnvSpec) -> SubgoalModel:
        return SubgoalModel(spec, config.model)

    @classmethod
    def complete(cls, snapshot: Snapshot, folder: Path) -> None:
        rebuild_events(snapshot, folder, lambda: cls(snapshot.config, snapshot.spec, None))  # type: ignore[arg-type]

    @classmethod
    def handed_bonus(cls, config: SubgoalConfig) -> str:
        return "subgoals"

    @classmethod
    def trained_actor(cls, snapshot: Snapshot) -> Actor:
        assert isinstance(snapshot.config, SubgoalConfig)
        return HoldingActor(snapshot.spec, snapshot.config.play.longest_hold)

    @classmethod
    def episode_limit(cls, config: SubgoalConfig) -> float:
        return SCORED_STEPS

    @classmethod
    def evaluate(cls, run: Run, seeds: range) -> Evaluation:
        kinds = [each.kind for each in run.findings_on(seeds).found]
        metrics = {"event_kinds": float(kinds.count("event")), "places": float(kinds.count("place"))}
        applies = {
            NOTHING_FOUND: not kinds,
            POLICY_ESTIMATED: bool(getattr(run.config, "data", None)),
            EVENTS_CAPPED: kinds.count("event") == MOST_EVENTS,
            PLACES_CAPPED: kinds.count("place") == MOST_PLACES,
        }
        return Evaluation(metrics, caveats=[caveat for caveat in applies if applies[caveat]])
