"""The distances that partitions can use."""

from dsr.config.sections import ModelSettings
from dsr.distances.base import Distance
from dsr.distances.effort import EffortDistance
from dsr.distances.player import PlayerDistance
from dsr.envs.spec import EnvSpec


def partition_distance(spec: EnvSpec, model: ModelSettings) -> Distance:
    return PlayerDistance(spec) if model.distance == "player" else EffortDistance(spec, model)
