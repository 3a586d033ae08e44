"""A whole stage in one file: random play teaches a distance of its own, with a loss of its own."""

import torch
from tensordict import TensorDict
from torchrl.objectives import LossModule

import dsr
from dsr.analysis.evaluation import Evaluation
from dsr.callbacks.targets import TargetCopy
from dsr.config.sections import MetricSettings
from dsr.distances.base import Distance
from dsr.distances.learner import DistanceLearner
from dsr.models.actors import EpsilonGreedyActor
from dsr.stages.off_policy import OffPolicyConfig, OffPolicyStage


class Linear(Distance):
    def __init__(self, spec):
        super().__init__(spec)
        self.layer = torch.nn.Linear(spec.shapes["vector"][0], 1)

    def embed(self, observation):
        return self.layer(observation["vector"])


class NearIsNear(LossModule):
    """States one step apart are 1 apart."""

    in_keys = ("pair",)

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, batch):
        first, second = self.network.embed(batch["pair"]).flatten(2).unbind(1)
        moved = (batch["pair", "vector"].diff(dim=1) != 0).flatten(1).any(1).float()
        return TensorDict(loss_near=((first - second).abs().sum(-1) - moved).square().mean())


class ToyConfig(OffPolicyConfig):
    metric: MetricSettings


class Toy(OffPolicyStage):
    config_class = ToyConfig
    curves = ("loss_near",)

    def __init__(self, config: dsr.Config, spec, source):
        super().__init__(config, spec, source)
        self.network = self.build_network(config, spec).requires_grad_(False)
        self.learner = DistanceLearner(self.network, config.metric, self.build_loss)

    def learn(self, batch):
        self.store(batch)
        if self.is_warm:
            self.learn_distance(self.learner, "metric")

    def make_actor(self):
        return EpsilonGreedyActor(self.spec.action)

    def make_optimizers(self):
        return {"metric": self.make_optimizer(self.learner.parameters())}

    def schedules(self):
        return [TargetCopy(self.config.metric.target_every, self.learner.publish)]

    @classmethod
    def build_network(cls, config, spec):
        return Linear(spec)

    @classmethod
    def trained_actor(cls, snapshot):
        return EpsilonGreedyActor(snapshot.spec.action)

    @classmethod
    def evaluate(cls, run, seeds):
        return Evaluation({"step_length": run.snapshot.network().layer.weight.abs().item()})
