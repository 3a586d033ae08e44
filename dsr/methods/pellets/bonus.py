"""Pellet rewards: the first entry into each partition in an episode pays (Dann et al., Algorithm 1)."""

from functools import partial
from typing import Annotated

import torch
from lightning.pytorch import Callback
from pydantic import Field
from tensordict import TensorDict
from torch import Tensor

from dsr import ranks
from dsr.analysis.findings import Figures, Findings
from dsr.analysis.subgoal import Found, HeldOutEpisodes
from dsr.config.networks import DistanceSettings
from dsr.config.sections import PartitionSettings
from dsr.config.types import Positive
from dsr.envs.base import running_rows
from dsr.envs.spec import EnvSpec
from dsr.methods.pellets.distance import PartitionDistance
from dsr.methods.pellets.effort_distance import EffortDistance
from dsr.methods.pellets.equations import pellet_value
from dsr.methods.pellets.figures import gallery, partition_map
from dsr.methods.pellets.partitions import Partitions, VisitCounts
from dsr.methods.pellets.player.distance import PlayerDistance
from dsr.methods.pellets.schedules import TURNS_FOR_A_PARTITION, PartitionSchedule, promotion_times
from dsr.runs.snapshot import Snapshot
from dsr.training.bonus import Bonus, Scale

NONE = -1


class Pellets(Bonus):
    """Besides returning the bonus, `forward` writes `pellet`: the partition newly entered, or -1."""

    needs = "ee_pretrain"
    figure_names = ("subgoals",)

    def __init__(
        self,
        scale: Scale,
        cap: Annotated[Positive, Field(description="The most that one pellet pays.")],
        partitions: PartitionSettings,
        spec: EnvSpec,
        model: DistanceSettings,
        source: Snapshot | None,
    ) -> None:
        super().__init__(scale)
        self.cap, self.settings = cap, partitions
        self.death_window = spec.death_window(partitions.death_window)
        metric = (
            source.config.stage_class.blank_network(source) if source else partition_distance(spec, model)
        )
        self.spacing = partitions.spacing or metric.spacing
        position_size = len(spec.position.low) if spec.position else 0
        self.partitions = Partitions(metric.requires_grad_(False), partitions.max, position_size)
        self.visits = VisitCounts(partitions.max, partitions.rate_decay)
        self.points, self.latest = torch.empty(0), torch.full((1, 1), NONE)
        """The embeddings of the states that the last batch reached, and their partitions."""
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

    def distance(self) -> PartitionDistance:
        return self.partitions.metric

    def calibrate(self, frames: Tensor) -> None:
        """The metric keeps the input statistics of its pre-training."""

    def gauges(self) -> dict[str, float]:
        return {"partitions": len(self.partitions)}

    def final_metrics(self) -> dict[str, float]:
        return self.gauges()

    def schedules(self) -> list[Callback]:
        times = promotion_times(self.settings, TURNS_FOR_A_PARTITION * self.settings.max)
        return [PartitionSchedule(times, self.grow)]

    def values(self) -> Tensor:
        return pellet_value(self.visits.counts.cpu(), self.scale, self.cap)

    def collected_values(self, collected: Tensor) -> Tensor:
        """The Q-network's input: the collected pellets' values, as shares of the cap."""
        return collected * (self.values() / self.cap)

    def network_input(self, step: TensorDict) -> Tensor:
        """The same for what each env's episode has collected so far."""
        return self.collected_values(self.collected(len(step)) & ~step["is_init"])

    def collected(self, envs: int) -> Tensor:
        if "entered" not in self.per_env:
            self.per_env["entered"] = torch.full((envs, self.partitions.limit), NONE)
            self.per_env["clock"] = 0
            self._clear_candidates()
        return self.per_env["entered"] > NONE

    def forward(self, batch: TensorDict) -> Tensor:
        self.collected(len(batch))
        reached = batch["next"]
        if self.training:
            self.partitions.metric.observe(batch, reached)
        self.points = self.partitions.points(reached)
        distance, partition = (
            value.view(batch.batch_size).cpu() for value in self.partitions.nearest_to(self.points)
        )
        is_init, done = batch["is_init"].squeeze(-1).cpu(), reached["done"].squeeze(-1).cpu()
        life_lost = reached["life_lost"].squeeze(-1).cpu() if self.death_window else torch.zeros_like(done)
        entered, envs = self.per_env["entered"], torch.arange(len(batch))
        pellet = torch.empty_like(partition)
        visited = torch.zeros(*batch.batch_size, len(self.partitions), dtype=torch.bool)
        for t in range(batch.shape[1]):
            now = self.per_env["clock"] = self.per_env["clock"] + 1
            entered[is_init[:, t]] = NONE
            first = entered[envs, partition[:, t]] == NONE
            entered[envs[first], partition[first, t]] = now
            pellet[:, t] = partition[:, t].where(first, NONE)
            if not self.training:
                continue
            steady = self._steady_distance(distance[:, t])
            self._track_candidates(reached, t, steady.tolist(), life_lost[:, t].tolist(), now)
            for env in done[:, t].nonzero().flatten().tolist():
                latest = now - self.death_window if life_lost[env, t] else now
                times = entered[env, : len(self.partitions)]
                visited[env, t] = (times > NONE) & (times <= latest)
        self.latest = partition
        bonus = self.values()[pellet] * (pellet > NONE)
        if self.training:
            self._record_visits(done, visited)
        batch["pellet"] = pellet
        return bonus.to(reached["done"].device)

    def _record_visits(self, done: Tensor, visited: Tensor) -> None:
        """Count the episodes that have ended on any rank. `visited` is [envs, time, partitions]."""
        own = torch.cat([done.unsqueeze(-1), visited], -1)
        steps = ranks.concatenated(own).transpose(0, 1)
        for episode in steps[steps[..., 0]]:
            self.visits.record(episode[1:])

    def _steady_distance(self, distance: Tensor) -> Tensor:
        """The least of each env's latest distances, or 0 if they differ by more than the spacing.

        A distance that jumps is more likely an error than a new place.
        """
        metric = self.partitions.metric
        if "recent" not in self.per_env:
            self.per_env["recent"] = torch.zeros(len(distance), metric.steady_steps)
        self.per_env["recent"] = torch.column_stack([self.per_env["recent"][:, 1:], distance])
        least, most = self.per_env["recent"].aminmax(dim=1)
        return least.masked_fill(most - least > metric.spacing, 0)

    def _track_candidates(
        self, reached: TensorDict, t: int, distance: list[float], life_lost: list[bool], now: int
    ) -> None:
        """Keep the farthest state as the candidate.

        A state waits until it is known to be outside a death window.
        """
        state = self.per_env
        for env, waiting in enumerate(state["waiting"]):
            if distance[env] > max(state["farthest"], waiting[-1][0] if waiting else 0):
                keys = [key for key in (*self.partitions.metric.shapes, "position") if key in reached]
                candidate = {key: reached[key][env, t].cpu().clone() for key in keys}
                waiting.append((distance[env], now, candidate))
            while waiting and waiting[0][1] <= now - self.death_window:
                far, _, candidate = waiting.pop(0)
                if far > state["farthest"]:
                    state["farthest"], state["candidate"] = far, candidate
            if life_lost[env]:
                waiting.clear()

    def _clear_candidates(self) -> None:
        self.per_env |= {
            "farthest": self.spacing,
            "candidate": None,
            "waiting": [[] for _ in self.per_env["entered"]],
        }

    def _measure_candidate_again(self) -> None:
        """The distance goes on learning, so what was far when it was seen may be near by now."""
        if (candidate := self.per_env.get("candidate")) is None:
            return
        self.partitions.forget()
        distance, _ = self.partitions.nearest(candidate)
        self.per_env["farthest"] = distance.item()
        if self.per_env["farthest"] <= self.spacing:
            self._clear_candidates()

    def grow(self) -> None:
        """Make the farthest candidate of any rank a representative, if there is one."""
        if len(self.partitions) == self.partitions.limit:
            return
        self._measure_candidate_again()
        offers = ranks.gather((self.per_env.get("farthest", 0.0), self.per_env.get("candidate")))
        _, candidate = max(offers, key=lambda offer: offer[0])
        if candidate is not None:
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
        return int(self.latest[0, -1])

    def subgoal_id(self) -> int:
        return self.subgoal()

    def salience_of(self, episode: TensorDict) -> Tensor:
        self.per_env.clear()
        self(episode)
        return (episode["pellet"][0] > NONE).float()

    def found(self, held_out: HeldOutEpisodes) -> list[Found]:
        """The representatives, each scored by what its pellet pays as a share of the cap."""
        states = self.partitions.rows() | {"position": self.partitions.positions}
        scores, visits = (self.values() / self.cap).tolist(), self.visits.counts.round().long().tolist()
        found = [
            Found("pellet", {key: rows[i] for key, rows in states.items()}, scores[i], visits[i], id=i)
            for i in range(len(self.partitions))
        ]
        return sorted(found, key=lambda pellet: (-pellet.score, pellet.visits))

    def figures(self, findings: Findings) -> Figures:
        """The representatives as frames, or their partitions on a map."""
        if not len(self.partitions):
            return {}
        if "pixels" not in self.partitions.names:
            return {"subgoals": lambda: partition_map(findings.map, self.partitions)}
        visits = self.visits.counts[: len(self.partitions)].numpy()
        return {"subgoals": partial(gallery, self.partitions.rows()["pixels"].numpy(), visits)}

    def distance_between(self, a: dict[str, Tensor], b: dict[str, Tensor]) -> Tensor:
        return self.partitions.distance(a, b)

    def follow(self, step: TensorDict) -> Tensor:
        """The Q-network's input for a trained policy, which is shown states and no batches."""
        entered = self.per_env.get("followed")
        if entered is None or step["is_init"].all():
            entered = torch.zeros(len(step), self.partitions.limit, dtype=torch.bool)
        rows = running_rows(step)
        _, partition = self.partitions.nearest(step[rows])
        entered[rows] = entered[rows].scatter(1, partition.unsqueeze(1), True)
        # An episode's first state collects nothing: no step reached it.
        self.per_env["followed"] = entered & ~step["is_init"]
        return self.collected_values(self.per_env["followed"])


def saved_pellets(snapshot: Snapshot) -> Pellets | None:
    """A run's metric, partitions and visit counts, frozen. No class that the run names is imported."""
    state, values = snapshot.part("bonus"), snapshot.config.plain()
    if "partitions.count" not in state:
        return None
    bonus = {"scale": 1.0, "cap": 1.0} | values.get("bonus", {})
    partitions = PartitionSettings(**values["partitions"])
    with torch.random.fork_rng(devices=[]):
        pellets = Pellets(
            bonus["scale"], bonus["cap"], partitions, snapshot.spec, snapshot.config.model, snapshot.source
        )
    pellets.load_state_dict({key: state[key] for key in pellets.state_dict()})
    return pellets.eval()


def partition_distance(spec: EnvSpec, model: DistanceSettings) -> PartitionDistance:
    return PlayerDistance(spec) if model.distance == "player" else EffortDistance(spec, model)
