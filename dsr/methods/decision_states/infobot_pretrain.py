"""`stage=infobot_pretrain`: transfer's loop, through a bottleneck on the goal (Goyal et al. 2019)."""

from lightning.pytorch import Callback
from pydantic import model_validator
from tensordict import TensorDict
from torch import Tensor

from dsr import ranks
from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.config.networks import BottleneckPolicySettings, NetworkSettings
from dsr.config.schema import RewardConfig
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.methods.decision_states.bottleneck import GoalPolicy
from dsr.methods.decision_states.schedules import BetaAnnealing
from dsr.methods.decision_states.settings import BottleneckSettings
from dsr.training.goal_transfer import GoalTransfer, TransferConfig


class InfoBotConfig(TransferConfig):
    bottleneck: BottleneckSettings

    @model_validator(mode="after")
    def _check_advantages_keep_their_units(self) -> "InfoBotConfig":
        if self.rollout.standardize_each_step:
            raise ValueError("rollout.standardize_each_step=true would change what a nat costs InfoBot")
        return self

    def networks(self) -> list[type[NetworkSettings]]:
        return [*RewardConfig.networks(self), BottleneckPolicySettings]

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | {
            "bottleneck.after_empowerment": "option_discovery",
            "subgoals_agent": "goal_transfer",
        }


class InfoBotPretrain(GoalTransfer):
    config: InfoBotConfig
    config_class = InfoBotConfig
    curves = ("success_rate", "return", "information")
    next_stages = ("goal_transfer",)
    has_own_level = True

    def reward(self, batch: TensorDict) -> Tensor:
        """Each nat about the goal costs beta."""
        information = batch["information"]
        self.meter.add("information", information.mean().item())
        self.network.mean_information.lerp_(ranks.mean(information.mean()), 0.05)
        return super().reward(batch) - self.network.beta * information.unsqueeze(-1)

    def may_magnify(self) -> bool:
        """The loss charges beta for a nat in the task's own unit."""
        return False

    def schedules(self) -> list[Callback]:
        return [*super().schedules(), BetaAnnealing(self.config.bottleneck)]

    def gauges(self) -> dict[str, float]:
        return super().gauges() | {"beta": float(self.network.beta)}

    @classmethod
    def build_network(cls, config: TransferConfig, spec: EnvSpec) -> GoalPolicy:
        if "goal" not in spec.shapes:
            raise DsrError("InfoBot needs the vector to the goal. Use a gridworld with env.goal_vector=true.")
        return GoalPolicy(spec, config.model)

    @classmethod
    def handed_bonus(cls, config: InfoBotConfig) -> str:
        return "infobot"

    @classmethod
    def evaluate(cls, run: Run, seeds: range) -> Evaluation:
        evaluation = super().evaluate(run, seeds)
        if not evaluation.metrics["success_rate"]:
            evaluation.caveats.append(
                "It never reaches its goal, so its encoder has learnt nothing of goals."
            )
        return evaluation
