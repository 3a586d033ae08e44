"""A whole stage in one file: from random play, it learns a scale on which one step is 1 long."""

import torch
from tensordict import TensorDict
from torchrl.objectives import LossModule

import dsr
from dsr.analysis.results import Evaluation
from dsr.models.actors import RandomActor


class Ruler(torch.nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.layer = torch.nn.Linear(spec.shapes["vector"][0], 1)

    def forward(self, states):
        return self.layer(states["vector"])


class UnitSteps(LossModule):
    in_keys = ("vector", ("next", "vector"))

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, batch):
        length = (self.network(batch["next"]) - self.network(batch)).abs()
        has_moved = (batch["next", "vector"] != batch["vector"]).any(-1, keepdim=True)
        return TensorDict(loss_length=(length - has_moved.float()).square().mean())


class Toy(dsr.Stage):
    curves = ("loss_length",)

    def __init__(self, config, spec, source):
        super().__init__(config, spec, source)
        self.network = self.build_network(config, spec)
        self.loss = self.build_loss(["vector", ("next", "vector")], network=self.network)

    def learn(self, batch):
        self.descent.step(self.loss(batch), "policy")

    def make_actor(self):
        return RandomActor(self.spec.action)

    @classmethod
    def build_network(cls, config, spec):
        return Ruler(spec)

    @classmethod
    def trained_actor(cls, snapshot):
        return RandomActor(snapshot.spec.action)

    @classmethod
    def evaluate(cls, run, seeds):
        return Evaluation({"step_length": run.snapshot.network().layer.weight.abs().item()})
