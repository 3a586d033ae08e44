"""Bonuses of the form scale x novelty x salience (DS-VIC, Eq. 7 and 8, and the baselines of Table 1)."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError
from tensordict import TensorDict
from torch import Tensor

from dsr.bonuses.base import Bonus, Scale
from dsr.bonuses.factor import Factor
from dsr.bonuses.novelty import novelty_of
from dsr.bonuses.salience import CornersAndDoors, TrainedInformation, UntrainedInformation
from dsr.config.schema import explain
from dsr.config.sections import ModelSettings
from dsr.config.types import Weight
from dsr.envs.spec import EnvSpec
from dsr.models.pixels import calibrate
from dsr.models.snapshot import Snapshot
from dsr.subgoals.decision_states import most_salient
from dsr.subgoals.found import Found, Tour

Kind = Annotated[
    Literal["first_visit", "count", "count_plus_one", "observation", "rnd"],
    Field(
        description="Within the episode: 1 on a cell's first visit, 1 / sqrt(visits), "
        "1 / sqrt(visits + 1), or 1 on an observation's first. Or RND's error."
    ),
]
Normalize = Annotated[bool, Field(description="Divide salience by its running mean.")]
Estimate = Annotated[
    Literal["prior", "mixture"],
    Field(description="Measure the encoder's KL against N(0, I), or against the mixture over options."),
]
Reads = Annotated[
    Literal["history", "view_before"],
    Field(description="The encoder reads the episode up to the state reached, or only the view acted on."),
]
EncoderChanges = Annotated[
    dict[str, Any] | None,
    Field(description="The keys of `model` in which the encoder differs from the policy."),
]
LandmarkWeight = Annotated[Weight, Field(description="Salience of corners and doorways.")]


class Product(Bonus):
    notable = 2.0

    def __init__(self, scale: Scale, novelty: Factor, salience: Factor) -> None:
        super().__init__(scale)
        self.novelty, self.salience = novelty, salience
        self.in_keys = [*novelty.in_keys, *salience.in_keys]

    def forward(self, batch: TensorDict) -> Tensor:
        return self.scale * self.novelty(batch, self.per_env) * self.salience(batch, self.per_env)

    def loss(self, batch: TensorDict) -> Tensor | None:
        return self.novelty.loss(batch)

    def subgoal(self) -> int:
        return self.salience.subgoal()

    def salience_of(self, episode: TensorDict) -> Tensor:
        if not self.salience.finds_subgoals:
            return super().salience_of(episode)
        return self.salience.of_states_reached(episode)[0]

    def found(self, tour: Tour) -> list[Found]:
        if not self.salience.finds_subgoals:
            return []
        episodes = tour(one_layout=True)
        return most_salient(episodes, [self.salience_of(episode) for episode in episodes])

    def calibrate(self, frames: Tensor) -> None:
        for factor in (self.novelty, self.salience):
            if not factor.is_pretrained:
                calibrate(factor, frames)


class Novelty(Product):
    """Salience is 1 everywhere: the count-based and RND baselines."""

    def __init__(self, scale: Scale, novelty: Kind, spec: EnvSpec, model: ModelSettings) -> None:
        super().__init__(scale, novelty_of(novelty, spec, model), Factor())


class Landmarks(Product):
    """Corners and doorways are a little more salient (DS-VIC, Appendix A.7)."""

    def __init__(
        self,
        scale: Scale,
        novelty: Kind,
        landmark_weight: LandmarkWeight,
        spec: EnvSpec,
        model: ModelSettings,
    ) -> None:
        super().__init__(scale, novelty_of(novelty, spec, model), CornersAndDoors(landmark_weight))


class RandomEncoder(Product):
    """Salience is an untrained encoder's KL (DS-VIC, Appendix A.5)."""

    def __init__(
        self,
        scale: Scale,
        novelty: Kind,
        normalize: Normalize,
        estimate: Estimate,
        spec: EnvSpec,
        model: ModelSettings,
        reads: Reads = "history",
        encoder: EncoderChanges = None,
    ) -> None:
        factor, changed = novelty_of(novelty, spec, model), model.model_dump() | (encoder or {})
        try:
            own = ModelSettings.model_validate(changed)
        except ValidationError as error:
            raise explain(error, {"bonus": {"encoder": changed}}, under=("bonus", "encoder")) from None
        super().__init__(scale, factor, UntrainedInformation(spec, own, estimate, normalize, reads))


class DecisionStates(Product):
    """Salience is the frozen, pretrained encoder's KL (DS-VIC, Eq. 8)."""

    needs = "option_discovery"

    def __init__(
        self,
        scale: Scale,
        novelty: Kind,
        normalize: Normalize,
        estimate: Estimate,
        spec: EnvSpec,
        model: ModelSettings,
        source: Snapshot,
        reads: Reads = "history",
    ) -> None:
        salience = TrainedInformation(source.network(), estimate, normalize, reads)
        super().__init__(scale, novelty_of(novelty, spec, model), salience)


class DIAYN(DecisionStates):
    """The same, from options that DIAYN found."""

    needs_loss = "diayn"


class InfoBot(Product):
    """Salience is the KL of an encoder that is conditioned on the goal (DS-VIC, Eq. 7)."""

    needs = "infobot_pretrain"

    def __init__(
        self,
        scale: Scale,
        novelty: Kind,
        normalize: Normalize,
        spec: EnvSpec,
        model: ModelSettings,
        source: Snapshot,
        reads: Reads = "history",
    ) -> None:
        salience = TrainedInformation(source.network(), "prior", normalize, reads)
        super().__init__(scale, novelty_of(novelty, spec, model), salience)
