"""Bonuses of the form scale x novelty x salience (DS-VIC, Eq. 7 and 8, and the baselines of Table 1)."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError
from tensordict import TensorDict
from torch import Tensor

from dsr.analysis.subgoal import Found, HeldOutEpisodes
from dsr.config.networks import BottleneckEncoderSettings, EncoderSettings
from dsr.config.schema import explain
from dsr.config.types import Weight
from dsr.envs.spec import EnvSpec
from dsr.methods.decision_states.salience import Information, TrainedInformation, UntrainedInformation
from dsr.methods.decision_states.salient_states import most_salient
from dsr.models.pixels import calibrate
from dsr.runs.snapshot import Snapshot
from dsr.training.bonus import BonusLoss, Scale
from dsr.training.novelty import NoveltyBonus, NoveltyKind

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


class Landmarks(NoveltyBonus):
    """Corners and doorways are a little more salient (DS-VIC, Appendix A.7)."""

    def __init__(
        self,
        scale: Scale,
        novelty: NoveltyKind,
        landmark_weight: LandmarkWeight,
        spec: EnvSpec,
        model: EncoderSettings,
        loss: BonusLoss = None,
    ) -> None:
        super().__init__(scale, novelty, spec, model, loss)
        self.in_keys, self.landmark_weight = [*self.in_keys, "landmark"], landmark_weight

    def forward(self, batch: TensorDict) -> Tensor:
        salience = 1 + (self.landmark_weight - 1) * batch["next", "landmark"]
        return super().forward(batch) * salience


class InformationBonus(NoveltyBonus):
    """Salience is the KL of a frozen bottleneck encoder, and the most salient states are the subgoals."""

    salience: Information
    notable = 2.0
    map_background = "salience"

    def forward(self, batch: TensorDict) -> Tensor:
        return super().forward(batch) * self.salience(batch, self.per_env)

    def subgoal(self) -> int:
        return self.salience.subgoal()

    def salience_of(self, episode: TensorDict) -> Tensor:
        return self.salience.of_states_reached(episode)[0]

    def found(self, held_out: HeldOutEpisodes) -> list[Found]:
        episodes = held_out(one_layout=True)
        return most_salient(episodes, [self.salience_of(episode) for episode in episodes])


class RandomEncoder(InformationBonus):
    """Salience is an untrained encoder's KL (DS-VIC, Appendix A.5)."""

    networks = (BottleneckEncoderSettings,)

    def __init__(
        self,
        scale: Scale,
        novelty: NoveltyKind,
        normalize: Normalize,
        estimate: Estimate,
        spec: EnvSpec,
        model: BottleneckEncoderSettings,
        reads: Reads = "history",
        encoder: EncoderChanges = None,
        loss: BonusLoss = None,
    ) -> None:
        super().__init__(scale, novelty, spec, model, loss)
        changed = model.model_dump() | (encoder or {})
        try:
            own = type(model).model_validate(changed)
        except ValidationError as error:
            raise explain(error, {"bonus": {"encoder": changed}}, under=("bonus", "encoder")) from None
        self.salience = UntrainedInformation(spec, own, estimate, normalize, reads)

    def calibrate(self, frames: Tensor) -> None:
        calibrate(self, frames)


class DecisionStates(InformationBonus):
    """Salience is the frozen, pretrained encoder's KL (DS-VIC, Eq. 8)."""

    needs = "option_discovery"

    def __init__(
        self,
        scale: Scale,
        novelty: NoveltyKind,
        normalize: Normalize,
        estimate: Estimate,
        spec: EnvSpec,
        model: EncoderSettings,
        source: Snapshot,
        reads: Reads = "history",
        loss: BonusLoss = None,
    ) -> None:
        super().__init__(scale, novelty, spec, model, loss)
        self.salience = TrainedInformation(source.network(), estimate, normalize, reads)


class DIAYN(DecisionStates):
    """The same, from options that DIAYN found."""

    needs_loss = "diayn"


class InfoBot(InformationBonus):
    """Salience is the KL of an encoder that is conditioned on the goal (DS-VIC, Eq. 7)."""

    needs = "infobot_pretrain"

    def __init__(
        self,
        scale: Scale,
        novelty: NoveltyKind,
        normalize: Normalize,
        spec: EnvSpec,
        model: EncoderSettings,
        source: Snapshot,
        reads: Reads = "history",
        loss: BonusLoss = None,
    ) -> None:
        super().__init__(scale, novelty, spec, model, loss)
        self.salience = TrainedInformation(source.network(), "prior", normalize, reads)
