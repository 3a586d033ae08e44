"""The whole config of each stage, and its validation."""

from typing import Any, Literal

from pydantic import ValidationError, model_validator

from dsr.config.sections import (
    BonusSettings,
    BottleneckSettings,
    Count,
    EntropySettings,
    EnvSettings,
    EpsilonSettings,
    LossSettings,
    MetricSettings,
    ModelSettings,
    OptimizerSettings,
    OptionSettings,
    PartitionSettings,
    Positive,
    QSettings,
    ReplaySettings,
    RolloutSettings,
    Section,
    TrainerSettings,
    Weight,
    Whole,
)
from dsr.errors import DsrError, unknown


class Config(Section):
    stage: str
    """What to train."""
    recipe: str
    """`fast` or `paper`."""
    seed: Whole
    """Seed of the weights and of every random stream."""
    steps: Count
    """The budget in agent steps, over all envs and ranks; rounded up to whole batches."""
    out: str | None
    """The run folder. `null` is a new one under `runs/`."""
    pretrained: str | None
    """The run folder of the earlier stage."""
    num_envs: Count
    """Envs, over all ranks."""
    threads: Count | None
    """CPU threads of each rank. `null` is one for small networks, and all for images."""
    compile: bool | Literal["reduce-overhead", "max-autotune", "cuda-graph"] = False
    """`true` or a mode compiles the loss. `cuda-graph` only replays its kernels, and starts at once."""
    log_every: Count
    """Steps between rows of metrics."""
    checkpoint_seconds: Weight
    """Time between checkpoints."""
    eval_episodes: Count
    """Episodes in the final evaluation."""
    env: EnvSettings
    loss: LossSettings
    model: ModelSettings
    optimizer: OptimizerSettings
    logger: dict[str, dict[str, Any]]
    """Lightning loggers beside `metrics.csv`: `logger=default` (TensorBoard), `csv` or `wandb`."""
    trainer: TrainerSettings

    @model_validator(mode="after")
    def _check_compile(self) -> "Config":
        if self.compile == "cuda-graph" and not isinstance(self, EffortConfig):
            raise ValueError("compile=cuda-graph is only for stage=ee_pretrain and stage=pellet_q")
        return self

    def plain(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)

    def comparable(self) -> dict[str, Any]:
        """Dotted keys, with the defaults of those that are newer than this config."""
        return flatten(self.model_dump(exclude_none=True)) | flatten(self.plain())


class DiscoveryConfig(Config):
    options: OptionSettings
    entropy: EntropySettings
    bottleneck: BottleneckSettings
    map_estimate: Literal["prior", "mixture"]
    """The KL that the main decision-state map shows; both are scored."""

    @model_validator(mode="after")
    def _check_options(self) -> "DiscoveryConfig":
        if self.options.initial > self.options.max:
            raise ValueError("options.initial must not exceed options.max")
        return self


class RewardConfig(Config):
    bonus: BonusSettings
    partitions: PartitionSettings
    reward_scale: Positive
    """Factor on the task reward in training."""


class TransferConfig(RewardConfig):
    rollout: RolloutSettings
    entropy: EntropySettings


class InfoBotConfig(TransferConfig):
    bottleneck: BottleneckSettings


class EffortConfig(Config):
    replay: ReplaySettings
    metric: MetricSettings
    partitions: PartitionSettings

    @model_validator(mode="after")
    def _check_sizes(self) -> "EffortConfig":
        if self.partitions.initial > self.partitions.max:
            raise ValueError("partitions.initial must not exceed partitions.max")
        if self.replay.size < 16 * self.num_envs:
            raise ValueError(f"replay.size must be at least {16 * self.num_envs}, 16 steps for each env")
        return self


class PelletConfig(EffortConfig, RewardConfig):
    q: QSettings
    epsilon: EpsilonSettings


SCHEMAS: dict[str, type[Config]] = {
    "option_discovery": DiscoveryConfig,
    "goal_transfer": TransferConfig,
    "infobot_pretrain": InfoBotConfig,
    "ee_pretrain": EffortConfig,
    "pellet_q": PelletConfig,
}


def validate(values: dict[str, Any]) -> Config:
    stage = str(values.get("stage"))
    if stage not in SCHEMAS:
        raise unknown("stage", stage, SCHEMAS)
    try:
        return SCHEMAS[stage].model_validate(values)
    except ValidationError as error:
        raise _explain(error, values) from None


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, dict) and value
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def _explain(error: ValidationError, values: dict[str, Any]) -> DsrError:
    problem = error.errors()[0]
    # A location also names the members of unions, which are no part of the key.
    parts, node = [], values
    for part in problem["loc"]:
        if isinstance(node, dict) and part in node:
            parts.append(str(part))
            node = node[str(part)]
    key = ".".join(parts)
    if problem["type"] == "extra_forbidden":
        return unknown(
            "key", key, (name for name in flatten(values) if name != key and not name.startswith(f"{key}."))
        )
    if problem["type"] == "missing":
        return DsrError(f"The config lacks {'.'.join([*parts, str(problem['loc'][-1])])}. Give it a value.")
    if problem["type"] == "value_error":
        return DsrError(f"Bad settings: {problem['ctx']['error']}.")
    return DsrError(f"Bad value {key}={problem['input']!r}: {problem['msg'].replace('Input', 'it')}.")
