"""What the config of every stage holds, and its validation. A stage's own file adds the rest."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, ValidationError, model_validator

from dsr.config.components import bad_value, does_nothing, find_class, parameters_of
from dsr.config.env import EnvSettings
from dsr.config.networks import EncoderSettings, ModelSettings, NetworkSettings, unread_model_keys
from dsr.config.sections import (
    Component,
    FigureSettings,
    LossSettings,
    OptimizerSettings,
    PartitionSettings,
    TrainerSettings,
)
from dsr.config.trees import Place, Tree, dotted, flatten
from dsr.config.types import Count, Positive, Repeats, Section, Seed, Weight
from dsr.errors import DsrError, unknown

RESUME_KEYS = ("steps", "threads", "compile", "checkpoint_seconds", "eval_episodes", "figures", "trainer")
"""The settings that may change without making it another run."""
MOST_PROCESSES = 1024
AUTO = "auto"


class Config(Section):
    model_config = ConfigDict(serialize_by_alias=True)
    stage: str
    """What to train."""
    target: str = Field(alias="_target_")
    """The stage's class."""
    recipe: str
    """`fast` or `paper`."""
    seed: Seed
    """Seed of the weights and of every random stream."""
    steps: Count
    """The budget in agent steps, over all envs and ranks; rounded up to whole batches."""
    out: str | None
    """The run folder. `null` is a new one under `runs/`."""
    pretrained: str | None
    """The run folder of the earlier stage. `auto` first makes the one that the bonus needs."""
    num_envs: Annotated[int, Field(ge=1, le=16_384)]
    """Envs, over all ranks."""
    batch_scale: Repeats = 1
    """Multiplies `num_envs`, and the size of a replay's updates and the steps between them."""
    threads: Repeats | None
    """CPU threads of each rank. `null` is one for small networks, and all for images."""
    compile: bool | Literal["reduce-overhead", "max-autotune", "cuda-graph"]
    """`true` or a mode compiles the loss. `cuda-graph` only replays its kernels, and starts at once."""
    log_every: Count
    """Steps between rows of metrics."""
    checkpoint_seconds: Weight
    """Time between checkpoints."""
    eval_episodes: Annotated[int, Field(ge=1, le=1_000_000)]
    """Episodes in the final evaluation."""
    env: EnvSettings
    loss: LossSettings
    model: ModelSettings
    optimizer: OptimizerSettings
    logger: dict[str, dict[str, Any]]
    """Lightning loggers beside `metrics.csv`: `logger=default` (TensorBoard), `csv` or `wandb`."""
    figures: FigureSettings
    trainer: TrainerSettings

    @model_validator(mode="after")
    def _check_processes(self) -> "Config":
        if getattr(self.env, "subprocesses", False) == "each" and self.env_count > MOST_PROCESSES:
            raise ValueError(f"with env.subprocesses=each, num_envs must be at most {MOST_PROCESSES}")
        return self

    @property
    def env_count(self) -> int:
        return self.num_envs * self.batch_scale

    @property
    def stage_class(self) -> Any:
        return stage_class_of({"_target_": self.target})

    def plain(self) -> Tree:
        return self.model_dump(exclude_unset=True)

    def bonus_class(self) -> Any:
        """The bonus that the user chose, in a stage that has such a choice."""
        return None

    def networks(self) -> list[type[NetworkSettings]]:
        """The kinds of network that this run builds from `model`."""
        return [EncoderSettings]

    def idle_keys(self) -> dict[str, str]:
        """The keys, or whole sections, that do nothing in this run, each with what it is for."""
        return unread_model_keys(self.networks())


class BonusConfig(Config):
    """The config of a stage that has a bonus."""

    bonus: Component
    pretraining: dict[str, Any] = Field(default_factory=dict)
    """Settings of the run that `pretrained=auto` makes, as in `pretraining.steps=50000`."""
    reward_scale: Positive = 1
    """Factor on the task reward in training, which sets its balance with the bonus."""
    reward_unit: Positive | None = None
    """What the task's [unit of reward](recipes.md#rewards) becomes. PPO and A2C scale the bonus by it too.

    `null` rescales nothing.
    """

    def bonus_class(self) -> Any:
        return find_class("bonus._target_", self.bonus.target)

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | ({} if self.pretrained == AUTO else {"pretraining": "pretrained=auto"})

    def networks(self) -> list[type[NetworkSettings]]:
        return [*super().networks(), *getattr(self.bonus_class(), "networks", ())]


class RewardConfig(BonusConfig):
    """The config of a stage that learns a task with a bonus."""

    partitions: PartitionSettings

    def idle_keys(self) -> dict[str, str]:
        bonus, idle = self.bonus_class(), super().idle_keys()
        if "partitions" not in parameters_of(bonus):
            idle["partitions"] = "bonus=pellets"
        if does_nothing(bonus):
            idle["bonus.scale"] = "a bonus that pays"
        return idle | {"partitions.initial": "ee_pretrain"}


def stage_class_of(values: Tree) -> Any:
    if "_target_" not in values:
        raise DsrError(
            f"stage={values.get('stage')} names no class. Add `_target_: module.Class` to its file."
        )
    found = find_class("_target_", values["_target_"])
    if not issubclass(getattr(found, "config_class", object), Config):
        raise DsrError(f"_target_={values['_target_']} must subclass dsr.Stage.")
    return found


def validate(values: Tree) -> Config:
    """This imports the stage's class, so values from a stranger must be checked first."""
    try:
        return stage_class_of(values).config_class.model_validate(values)
    except ValidationError as error:
        raise explain(error, values) from None


def unknown_key(place: Place, values: Tree) -> DsrError:
    """The error for a key or section of `values` that no setting has."""
    key, names = dotted(place), flatten(values)
    known = {name for name in names if not f"{name}.".startswith(f"{key}.")}
    # The user more likely put the key in the wrong section than misspelt it.
    moved = {name for name in known if name.endswith(f".{place[-1]}")}
    whole = next(name for name in names if name not in known)
    return unknown(f"{values.get('stage', 'env')} key", whole, moved or {*known, "resume"})


def explain(error: ValidationError, values: Tree, under: Place = ()) -> DsrError:
    problem = error.errors()[0]
    # Pydantic's location also names the members of unions, which are not part of the key.
    parts: list[str] = []
    node: Any = values
    for part in (*under, *problem["loc"]):
        if isinstance(node, dict) and part in node:
            parts.append(str(part))
            node = node[part]
    key = dotted(tuple(parts))
    if problem["type"] == "extra_forbidden":
        return unknown_key(tuple(parts), values)
    if problem["type"] == "missing":
        return DsrError(f"The config lacks {dotted((*parts, str(problem['loc'][-1])))}. Give it a value.")
    if problem["type"] == "value_error":
        return DsrError(f"Bad settings: {problem['ctx']['error']}.")
    return bad_value(key, problem)
