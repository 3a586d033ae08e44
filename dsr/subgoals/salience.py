"""Bonuses of the form scale x novelty x salience (DS-VIC, Eq. 7 and 8, and the baselines of Table 1)."""

import torch
from tensordict import TensorDict
from torch import Tensor

from dsr.config.sections import ModelSettings
from dsr.envs.spec import EnvSpec
from dsr.functional.decision_states import count_novelty, mean_mixture_information, prior_information
from dsr.models.policies import BottleneckEncoder, BottleneckPolicy
from dsr.models.snapshot import Snapshot
from dsr.subgoals.bonus import Bonus, RunningMean
from dsr.subgoals.novelty import Distillation, episodic_visits

MIXTURE_SAMPLES = 4
RANDOM_OPTIONS = 8
CACHED_ROWS = 2048


def fixed_noise(like: Tensor) -> Tensor:
    """Antithetic samples for z, the same every time, so that a state's score is too."""
    noise = torch.randn(MIXTURE_SAMPLES // 2, *like.shape[-2:], generator=torch.Generator().manual_seed(0))
    return torch.cat([noise, -noise]).to(like.device)


def mean_information(mean: Tensor, log_std: Tensor, estimate: str) -> Tensor:
    """The encoder's KL, averaged over options (DS-VIC, Appendix A.5): [..., options, latent] -> [...]."""
    if estimate == "prior":
        return prior_information(mean, log_std).mean(-1)
    with torch.autocast(mean.device.type, enabled=False):
        return mean_mixture_information(mean, log_std, fixed_noise(mean)).clamp(min=0)


class Novelty(Bonus):
    """Salience is 1 everywhere: the count-based and RND baselines."""

    def __init__(self, scale: float, novelty: str, spec: EnvSpec, model: ModelSettings) -> None:
        super().__init__(scale)
        self.kind = novelty
        self.distillation = Distillation(spec, model) if novelty == "rnd" else None
        self.in_keys = [] if novelty == "rnd" else ["cell"]

    def novelty(self, batch: TensorDict) -> Tensor:
        if self.distillation is not None:
            return self.distillation(batch["next"])
        if "counts" not in self.per_env:
            self.per_env["counts"] = [{} for _ in range(len(batch))]
        visits = episodic_visits(self.per_env["counts"], batch)
        return (visits == 1).float() if self.kind == "first_visit" else count_novelty(visits)

    def salience(self, batch: TensorDict) -> Tensor | float:
        return 1.0

    def forward(self, batch: TensorDict) -> Tensor:
        return self.scale * self.novelty(batch) * self.salience(batch)

    def loss(self, batch: TensorDict) -> Tensor | None:
        return None if self.distillation is None else self.distillation.error(batch["next"]).mean()


class Landmarks(Novelty):
    """Corners and doorways are a little more salient (DS-VIC, Appendix A.7)."""

    def __init__(
        self, scale: float, novelty: str, landmark_weight: float, spec: EnvSpec, model: ModelSettings
    ) -> None:
        super().__init__(scale, novelty, spec, model)
        self.landmark_weight = landmark_weight
        self.in_keys = [*self.in_keys, "landmark"]

    def salience(self, batch: TensorDict) -> Tensor:
        return 1 + (self.landmark_weight - 1) * batch["next", "landmark"]


class RandomEncoder(Novelty):
    """Salience is an untrained encoder's KL, averaged over options (DS-VIC, Appendix A.5)."""

    def __init__(
        self, scale: float, novelty: str, normalize: bool, estimate: str, spec: EnvSpec, model: ModelSettings
    ) -> None:
        super().__init__(scale, novelty, spec, model)
        self.encoder = BottleneckEncoder(spec, model, RANDOM_OPTIONS).requires_grad_(False)
        self.estimate = estimate
        self.normalize, self.relative = normalize, RunningMean()
        self.latest = torch.zeros(1, 1)

    def conditions(self, reached: TensorDict) -> Tensor:
        return torch.eye(RANDOM_OPTIONS, device=reached["done"].device)

    def salience(self, batch: TensorDict) -> Tensor:
        encoder, is_init, reached = self.encoder, batch["is_init"], batch["next"]
        fresh = torch.zeros(*batch.batch_size, encoder.memory.width, device=is_init.device)
        if (first := is_init.squeeze(-1)).any():
            # An episode's memory begins with its first observation, which no step reached.
            opening = encoder.features({key: batch[key][first] for key in encoder.features.shapes})
            fresh[first] = encoder.memory.step(opening, fresh[first])
        carried = self.per_env.get("memory", fresh[:, 0]).to(fresh.device)
        memory = encoder.memory(encoder.features(reached), carried, is_init, fresh)
        self.per_env["memory"] = memory[:, -1].clone()
        information = self._information(memory, self.conditions(reached))
        self.latest = self.relative(information)
        return self.latest if self.normalize else information

    def _information(self, memory: Tensor, conditions: Tensor) -> Tensor:
        """On a CPU, in pieces that fit its cache: a whole batch for every option can take 200 MB."""
        states, shared = memory.flatten(0, 1).unsqueeze(-2), conditions.ndim == 2
        size = max(1, CACHED_ROWS // len(conditions)) if shared and memory.is_cpu else len(states)
        conditions = conditions if shared else conditions.flatten(0, 1)
        encodings = (self.encoder(piece, conditions) for piece in states.split(size))
        pieces = [mean_information(mean, log_std, self.estimate) for mean, log_std in encodings]
        return torch.cat(pieces).view(memory.shape[:2])

    def subgoal(self) -> int:
        """1 in a decision state, that is one more salient than the mean, and 0 elsewhere."""
        return int(self.latest[0, -1] > 1)


class DecisionStates(RandomEncoder):
    """Salience is the frozen, pretrained encoder's KL (DS-VIC, Eq. 8)."""

    needs = "option_discovery"

    def __init__(
        self,
        scale: float,
        novelty: str,
        normalize: bool,
        estimate: str,
        spec: EnvSpec,
        model: ModelSettings,
        source: Snapshot,
    ) -> None:
        super().__init__(scale, novelty, normalize, estimate, spec, model)
        self.policy: BottleneckPolicy = source.network()
        self.encoder = self.policy.encoder
        self.relative = RunningMean(float(self.policy.mean_information))

    def conditions(self, reached: TensorDict) -> Tensor:
        return self.policy.possible_conditions(reached)


class InfoBot(DecisionStates):
    """Salience is the KL of an encoder that is conditioned on the goal (DS-VIC, Eq. 7)."""

    needs = "infobot_pretrain"

    def __init__(
        self,
        scale: float,
        novelty: str,
        normalize: bool,
        spec: EnvSpec,
        model: ModelSettings,
        source: Snapshot,
    ) -> None:
        super().__init__(scale, novelty, normalize, "prior", spec, model, source)
