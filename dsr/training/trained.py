"""What a stage's class knows of its finished runs. None of this needs the stage to be built."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from torch import Tensor, nn

from dsr.analysis.evaluation import score_task
from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.config.schema import Config
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.models.actors import Actor, SamplingActor
from dsr.runs.snapshot import Snapshot
from dsr.training.bonus import Bonus
from dsr.training.frozen import handed_bonus, trained_bonus


class TrainedStage:
    config_class: ClassVar[type[Config]] = Config
    losses: ClassVar[tuple[str, ...]] = ()
    """The files of `conf/loss` that suit it. If empty, any loss is accepted."""
    curves: ClassVar[tuple[str, ...]] = ("success_rate", "return")
    """What a report plots. The progress bar shows the first that is known."""
    return_name: ClassVar[str] = "return"
    gif_episodes: ClassVar[int] = 1
    gif_steps: ClassVar[int] = 900
    """The most steps of an episode that its GIF covers."""
    next_stages: ClassVar[tuple[str, ...]] = ()
    """The stages that take a run of this one as `pretrained`. The first that suits the env is suggested."""
    inherits_env: ClassVar[Literal["never", "unless_named", "always"]] = "never"
    """Whether it takes over the pretrained run's env.

    With `always`, the user's settings override that run's. With `unless_named`, it does not if the user names
    an env, or if that run used a built-in gridworld.
    """
    has_own_level: ClassVar[bool] = False
    """On the gridworlds it trains on another level than the next stage does."""
    has_task: ClassVar[bool] = True
    """It learns from the task's reward. A stage that does not is not shown the task's mission either."""
    later_loss_key: ClassVar[str | None] = None
    """The setting with which a later stage goes on training this one's network."""
    handed_settings: ClassVar[tuple[str, ...]] = ()
    """The sections and keys of its config that a stage takes over when it starts from this one's policy."""
    with_no_subgoals: ClassVar[tuple[str, ...] | None] = ()
    """The settings, beside the bonus's, with which it makes no use of subgoals, for `dsr-solve`'s control.

    It is `None` if the stage pays nothing for novelty, so that there is no such control.
    """
    baseline_name: ClassVar[str] = "No bonus"
    """What `dsr-solve` calls its run with `bonus=none`."""
    baseline_sections: ClassVar[tuple[str, ...]] = ()
    """More sections of the config that `dsr-solve` gives to both learners, and not to discovery."""
    needs_one_choice: ClassVar[bool] = False
    """It takes only `Discrete` actions."""

    @classmethod
    def build_network(cls, config: Any, spec: EnvSpec) -> nn.Module:
        raise NotImplementedError

    @classmethod
    def blank_network(cls, snapshot: Snapshot) -> nn.Module:
        """A network that the run's weights fit."""
        return cls.build_network(snapshot.config, snapshot.spec)

    @classmethod
    def handed_weights(cls, checkpoint: dict[str, Any]) -> dict[str, Tensor]:
        """The weights that are scored and handed on, with the counts of the env's achievements."""
        state = checkpoint["state_dict"]
        parts = "network.", "bonus.", "achievements."
        return {key: value for key, value in state.items() if key.startswith(parts)}

    @classmethod
    def complete(cls, snapshot: Snapshot, folder: Path) -> None:
        """Work out any weights that a run of an older format lacks. Its files may lie in `folder`."""

    @classmethod
    def pretraining_steps(cls, config: Any, spec: EnvSpec, usual: int) -> int:
        """The budget of its `pretrained=auto` run, whose stage would take the `usual` steps."""
        return usual

    @classmethod
    def handed_bonus(cls, config: Any) -> str | None:
        """The name of the bonus that this pre-training is for; `None` if the run has a bonus of its own."""
        return None

    @classmethod
    def trained_actor(cls, snapshot: Snapshot) -> Actor:
        return SamplingActor(snapshot.network())

    @classmethod
    def option_actor(cls, snapshot: Snapshot, option: int) -> Actor:
        raise DsrError(f"A run of {snapshot.config.stage} has no options, so it has no option {option}.")

    @classmethod
    def has_skills(cls, snapshot: Snapshot) -> bool:
        """Can the run's policy be asked for a subgoal?"""
        return False

    @classmethod
    def hands_on_a_policy(cls, snapshot: Snapshot) -> bool:
        """Does a later stage's `ActorCritic` start from the run's?"""
        return False

    @classmethod
    def episode_limit(cls, config: Any) -> float:
        """The steps after which a scored episode ends, whatever the env says."""
        return float("inf")

    @classmethod
    def evaluate(cls, run: Run, seeds: range) -> Evaluation:
        return score_task(run, seeds)

    @classmethod
    def frozen_bonus(cls, snapshot: Snapshot) -> Bonus:
        """The run's bonus, which also tells its subgoals."""
        return handed_bonus(snapshot) if cls.handed_bonus(snapshot.config) else trained_bonus(snapshot)
