"""Fitting one run, and telling the user what came of it."""

import inspect
import os
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from dsr.build import assemble, build_stage
from dsr.callbacks.loggers import configured_loggers
from dsr.callbacks.progress import Progress
from dsr.callbacks.run_folder import RunFolder
from dsr.cli.console import describe_metrics, say
from dsr.commands import command
from dsr.config.schema import Config, DiscoveryConfig
from dsr.config.sections import GridSettings
from dsr.errors import DsrError, unknown
from dsr.runs.checkpoint import read_checkpoint, snapshot_of
from dsr.runs.folder import CHECKPOINT, METRICS, REPORT, is_finished, read_summary
from dsr.stages.base import Stage, envs_per_rank

CORES = torch.get_num_threads()
POSITIONS = {
    "agent": "MiniGrid's agent_pos",
    "vector": "the whole observation vector",
    "thumbnail": "a 6x6 thumbnail of the image",
}


def fit(config: Config, resume: bool) -> int:
    """Returns the exit status."""
    folder = Path(config.out or "").expanduser()
    if resume and is_finished(folder, config.steps):
        say(f"{folder} is finished. To extend it, add a larger steps=.")
        return 0
    # A run that was killed before its first checkpoint has nothing to lose, and starts again.
    has_begun = resume and ((folder / CHECKPOINT).exists() or (folder / METRICS).exists())
    stage = _resumed_stage(config, folder) if has_begun else build_stage(config)
    run_folder = RunFolder(resume=resume)
    trainer = make_trainer(config, run_folder)
    torch.set_num_threads(
        config.threads or (max(1, CORES // trainer.num_devices) if "pixels" in stage.spec.shapes else 1)
    )
    if not isinstance(config.env, GridSettings) and (position := stage.spec.position):
        default = f"{POSITIONS.get(position.source)}; env.position_key names another"
        say(f"Position is {f'{position.source}[{position.key!r}]' if position.key else default}.")

    trainer.fit(stage, ckpt_path=folder / CHECKPOINT if has_begun else None, weights_only=True)
    if not trainer.is_global_zero:
        return 0
    if run_folder.stopped_by:
        resuming = command("train", f"resume={run_folder.folder}")
        say(f"Stopped and saved at step {stage.steps:,}. Go on with:\n  {resuming}")
        return 128 + run_folder.stopped_by
    _report(stage, run_folder.folder)
    return 0


def _resumed_stage(config: Config, folder: Path) -> Stage:
    checkpoint = read_checkpoint(folder)
    snapshot, done = snapshot_of(folder, checkpoint), checkpoint["dsr"]["steps"]
    stage = assemble(config, snapshot.spec, snapshot.source)
    if config.steps <= done - stage.steps_per_batch:
        raise DsrError(f"{folder} has already taken {done:,} steps. Give more, or leave steps out.")
    return stage


def make_trainer(config: Config, run_folder: RunFolder) -> Trainer:
    settings: dict[str, Any] = config.trainer.model_dump()
    accepted = inspect.signature(Trainer).parameters.keys() - {"callbacks", "logger"}
    for key in settings.keys() - accepted:
        raise unknown("key", f"trainer.{key}", (f"trainer.{name}" for name in accepted))
    callbacks = [Progress(), run_folder] if settings.pop("enable_progress_bar", True) else [run_folder]
    quiet = {"enable_checkpointing": False, "enable_model_summary": False, "enable_progress_bar": False}
    if settings["accelerator"] == "auto" and not torch.cuda.is_available():
        settings["accelerator"] = (
            "cpu"  # Lightning would pick Apple's MPS, on which these small networks are untested.
        )
    try:
        trainer = Trainer(**{"max_epochs": 1, "logger": False, "callbacks": callbacks, **quiet, **settings})
    except (MisconfigurationException, ValueError, TypeError, RuntimeError) as error:
        raise DsrError(f"Bad trainer settings: {' '.join(str(error).split())}") from None
    envs_per_rank(config, trainer.num_devices * trainer.num_nodes)
    configured_loggers(config, Path(os.devnull), steps=0)
    return trainer


def _report(stage: Stage, folder: Path) -> None:
    config, summary = stage.config, read_summary(folder)
    assert summary
    say(
        f"{summary['steps']:,} steps in {summary['seconds']:.0f} s. On {config.eval_episodes} fresh episodes:"
    )
    say(describe_metrics(summary["metrics"]))
    if isinstance(config, DiscoveryConfig) and stage.best is None:
        say("The run ended before beta was at its full value, so it hands on its last weights.")
    say(f"Results: {folder}\nReport:  {folder / REPORT}\nNext:    {_next_command(config, folder)}")


def _next_command(config: Config, folder: Path) -> str:
    words = [f"pretrained={folder}", *([] if config.recipe == "fast" else [f"recipe={config.recipe}"])]
    if config.stage == "ee_pretrain":
        return command("train", "stage=pellet_q", *words)
    if config.stage not in ("option_discovery", "infobot_pretrain"):
        return command("eval", folder)
    if config.stage == "infobot_pretrain" or config.loss.name == "diayn":
        words.append("bonus=infobot" if config.stage == "infobot_pretrain" else "bonus=diayn")
    env = config.env.model_dump()
    if env["name"] != "multiroom":
        words.append(f"env={env['name']}")
    words += [f"env.{key}={env[key]}" for key in ("id", "view_size") if key in env]
    return command("train", "stage=goal_transfer", *words)
