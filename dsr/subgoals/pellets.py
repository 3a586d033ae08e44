"""Pellet rewards: the first entry into each partition in an episode pays (Dann et al., Algorithm 1)."""

import torch
from tensordict import TensorDict
from torch import Tensor

from dsr import ranks
from dsr.config.sections import ModelSettings, PartitionSettings
from dsr.envs.spec import EnvSpec
from dsr.functional.effort import pellet_value
from dsr.models.effort import EffortNet
from dsr.models.snapshot import Snapshot
from dsr.subgoals.bonus import Bonus
from dsr.subgoals.partitions import Partitions, VisitCounts

NONE = -1


class Pellets(Bonus):
    """Besides returning the bonus, `forward` writes `pellet`: the partition newly entered, or -1."""

    needs = "ee_pretrain"

    def __init__(
        self,
        scale: float,
        cap: float,
        partitions: PartitionSettings,
        spec: EnvSpec,
        model: ModelSettings,
        source: Snapshot | None,
    ) -> None:
        super().__init__(scale)
        self.cap = cap
        self.death_window = spec.death_window(partitions.death_window)
        metric = EffortNet(source.spec, source.config.model) if source else EffortNet(spec, model)
        position_size = len(spec.position.low) if spec.position else 0
        self.partitions = Partitions(metric.requires_grad_(False), partitions.max, position_size)
        self.visits = VisitCounts(partitions.max, partitions.rate_decay)
        self.latest = NONE
        if source:
            self._inherit(source.part("bonus"))

    def _inherit(self, earlier: dict[str, Tensor]) -> None:
        """Take over another run's metric, partitions and counts, whose limit may differ from ours."""
        state = self.state_dict()
        for key, value in earlier.items():
            if value.shape == state[key].shape:
                state[key].copy_(value)
            elif value.shape[1:] == state[key].shape[1:]:
                state[key][: len(value)] = value[: self.partitions.limit]
        self.partitions.count.clamp_(max=self.partitions.limit)

    def values(self) -> Tensor:
        """What each partition's pellet is worth now, on the CPU."""
        return pellet_value(self.visits.counts.cpu(), self.scale, self.cap)

    def collected_values(self, collected: Tensor) -> Tensor:
        """The Q-network's input: the collected pellets' values, as shares of the cap."""
        return collected * (self.values() / self.cap)

    def collected(self, envs: int) -> Tensor:
        """The partitions that each env's episode has entered."""
        if "entered" not in self.per_env:
            self.per_env["entered"] = torch.full((envs, self.partitions.limit), NONE)
            self.per_env["clock"] = 0
            self._clear_candidates()
        return self.per_env["entered"] > NONE

    def forward(self, batch: TensorDict) -> Tensor:
        self.collected(len(batch))
        reached = batch["next"]
        distance, partition = (
            value.view(batch.batch_size).cpu() for value in self.partitions.nearest(reached)
        )
        is_init, done = batch["is_init"].squeeze(-1).cpu(), reached["done"].squeeze(-1).cpu()
        life_lost = reached["life_lost"].squeeze(-1).cpu() if self.death_window else torch.zeros_like(done)
        entered, envs = self.per_env["entered"], torch.arange(len(batch))
        pellet, finished = torch.empty_like(partition), []
        for t in range(batch.shape[1]):
            now = self.per_env["clock"] = self.per_env["clock"] + 1
            entered[is_init[:, t]] = NONE
            first = entered[envs, partition[:, t]] == NONE
            entered[envs[first], partition[first, t]] = now
            pellet[:, t] = partition[:, t].where(first, NONE)
            if not self.training:
                continue
            self._track_candidates(reached, t, distance[:, t].tolist(), life_lost[:, t].tolist(), now)
            for env in done[:, t].nonzero().flatten().tolist():
                latest = now - self.death_window if life_lost[env, t] else now
                finished.append(
                    ((entered[env] > NONE) & (entered[env] <= latest))[: len(self.partitions)].tolist()
                )
        self.latest = int(partition[0, -1])
        bonus = self.values()[pellet] * (pellet > NONE)
        if self.training:
            for visited in (episode for episodes in ranks.gather(finished) for episode in episodes):
                self.visits.record(torch.tensor(visited))
        batch["pellet"] = pellet
        return bonus.to(reached["done"].device)

    def _track_candidates(
        self, reached: TensorDict, t: int, distance: list[float], life_lost: list[bool], now: int
    ) -> None:
        """Keep the farthest state, once its life has outlasted the death window."""
        state = self.per_env
        for env, waiting in enumerate(state["waiting"]):
            if distance[env] > max(state["farthest"], waiting[-1][0] if waiting else 0):
                keys = [key for key in (*self.partitions.metric.encoder.shapes, "position") if key in reached]
                waiting.append(
                    (distance[env], now, {key: reached[key][env, t].cpu().clone() for key in keys})
                )
            while waiting and waiting[0][1] <= now - self.death_window:
                far, _, candidate = waiting.pop(0)
                if far > state["farthest"]:
                    state["farthest"], state["candidate"] = far, candidate
            if life_lost[env]:
                waiting.clear()

    def _clear_candidates(self) -> None:
        # A floor above zero, so that rounding never makes a representative its own candidate.
        self.per_env |= {
            "farthest": 1e-2,
            "candidate": None,
            "waiting": [[] for _ in self.per_env["entered"]],
        }

    def promote(self) -> None:
        """Make the farthest candidate of any rank a representative, if there is one."""
        offers = ranks.gather((self.per_env.get("farthest", 0.0), self.per_env.get("candidate")))
        if (candidate := max(offers, key=lambda offer: offer[0])[1]) is not None:
            self.partitions.add(candidate)
            self._clear_candidates()

    def start_over(self) -> None:
        """Keep only the first representative, and no visits."""
        self.partitions.count.clamp_(max=1)
        self.partitions.forget()
        for buffer in self.visits.buffers():
            buffer.zero_()
        self.per_env.clear()

    def subgoal(self) -> int:
        return self.latest
