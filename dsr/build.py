"""From a config to a stage that is ready to fit, with its schedules and its pretrained run."""

from pathlib import Path

import torch
from lightning.pytorch import Callback

from dsr.callbacks.entropy import EntropyAnnealing
from dsr.callbacks.options import BetaAnnealing, KeepBest, OptionCurriculum
from dsr.callbacks.partitions import FirstPartitions, PartitionSchedule, promotion_times
from dsr.commands import command
from dsr.config.components import find_class
from dsr.config.schema import (
    Config,
    DiscoveryConfig,
    EffortConfig,
    InfoBotConfig,
    RewardConfig,
    TransferConfig,
)
from dsr.config.sections import AtariSettings, GridSettings
from dsr.envs import backend_for
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.models.snapshot import Snapshot
from dsr.runs.run import load
from dsr.stages import STAGES
from dsr.stages.base import Stage
from dsr.subgoals import Pellets


def build_stage(config: Config) -> Stage:
    """The LightningModule of the config's stage. It brings its own data and schedules to any `Trainer`."""
    spec = backend_for(config.env).describe()
    return assemble(config, spec, _pretrained(config, spec))


def assemble(config: Config, spec: EnvSpec, source: Snapshot | None) -> Stage:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        stage = STAGES[config.stage](config, spec, source)
    stage.schedules = _schedules(stage)
    return stage


def _schedules(stage: Stage) -> list[Callback]:
    config, schedules = stage.config, list[Callback]()
    if isinstance(config, DiscoveryConfig | TransferConfig) and config.loss.entropy_coeff:
        schedules.append(EntropyAnnealing(config.entropy, config.loss.entropy_coeff))
    if isinstance(config, DiscoveryConfig):
        schedules += [KeepBest(config.bottleneck.beta), OptionCurriculum(config.options)]
    if isinstance(config, DiscoveryConfig | InfoBotConfig):
        schedules.append(BetaAnnealing(config.bottleneck))
    if isinstance(config, RewardConfig):
        if isinstance(stage.bonus, Pellets):
            schedules.append(
                PartitionSchedule(promotion_times(config.partitions, 10 * config.partitions.max))
            )
    elif isinstance(config, EffortConfig):
        schedules.append(FirstPartitions(config.partitions, config.steps))
    return schedules


def _pretrained(config: Config, spec: EnvSpec) -> Snapshot | None:
    if not isinstance(config, RewardConfig):
        if config.pretrained:
            raise DsrError(f"stage={config.stage} starts from nothing. Leave pretrained out, or use resume=.")
        return None
    needs = getattr(find_class("bonus", config.bonus.target), "needs", None)
    if needs is None and not config.pretrained:
        return None
    # A sweep over bonuses gives every job the same run, and those that need none only check it.
    advice = f" Make one with:\n  {_command(config, needs)}" if needs else ""
    if not config.pretrained:
        raise DsrError(f"bonus={config.bonus.name} needs pretrained=RUN, a run of stage={needs}.{advice}")
    try:
        source = load(config.pretrained).snapshot
    except DsrError as error:
        raise DsrError(f"Bad pretrained run. {error}{advice}") from None
    if needs is None:
        return None
    if source.config.stage != needs:
        raise DsrError(
            f"bonus={config.bonus.name} needs a run of stage={needs}, and {config.pretrained} is of "
            f"stage={source.config.stage}.{advice}"
        )
    if config.bonus.name == "diayn" and source.config.loss.name != "diayn":
        raise DsrError(f"bonus=diayn needs a run of loss=diayn, and {config.pretrained} is not one.{advice}")
    spec.check_feeds(source.spec)
    return source


def _command(config: RewardConfig, stage: str) -> str:
    """The command that makes a pretrained run to suit this config."""
    env, words = config.env, [f"stage={stage}"]
    if config.recipe != "fast":
        words.append(f"recipe={config.recipe}")
    if config.bonus.name == "diayn":
        words.append("loss=diayn")
    words.append(f"env={env.name}")
    if isinstance(env, GridSettings):
        shared = [
            "view_size",
            *(("rooms", "room_size", "grid_size", "layout_seed") if stage == "ee_pretrain" else ()),
        ]
        words += [f"env.{key}={value}" for key in shared if (value := getattr(env, key)) is not None]
    elif isinstance(env, AtariSettings):
        words.append(f"env.game={env.game}")
    elif env.name == "gym":
        words.append(f"env.id={env.id}")
    wanted = config.pretrained and not Path(config.pretrained).expanduser().exists()
    return command("train", *words, f"out={config.pretrained if wanted else f'runs/{stage}'}")
