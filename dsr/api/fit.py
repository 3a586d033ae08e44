"""Fitting one run, and telling the user what came of it."""

import os
from pathlib import Path
from typing import NamedTuple

import torch

from dsr import ranks
from dsr.analysis.skills import describe_skills
from dsr.api.auto import needs_pretraining, pretraining_config
from dsr.api.build import build_stage, pretrained_folder, resumed_stage
from dsr.api.configure import configure_resume
from dsr.api.console import describe_caveats, describe_metrics, say
from dsr.api.hints import later_command
from dsr.api.introduction import introduction
from dsr.api.trainer import make_trainer
from dsr.commands import resume_command
from dsr.config.schema import Config
from dsr.errors import DsrError
from dsr.runs.claim import new_folder, one_at_a_time
from dsr.runs.folder import CHECKPOINT, CONFIG, METRICS, PLANNED, REPORT, read_summary
from dsr.runs.settings import SavedSettings, check_is_same_run, write_config
from dsr.training.loggers import RunLoggers
from dsr.training.profile import ProfileInFolder
from dsr.training.run_folder import RunFolder, device_of
from dsr.training.stage import Stage


class Outcome(NamedTuple):
    folder: Path
    status: int = 0
    """As a shell reports it: 128 and the signal's number, for a run that was stopped."""


def fit(
    config: Config, resume: bool, trust: bool = False, config_dir: str | None = None, is_last: bool = True
) -> Outcome:
    """Train one run, after its `pretrained=auto` run. With `is_last`, print the command to run next."""
    folder = Path(config.out or "").expanduser()
    if resume and SavedSettings(folder, or_planned=True).is_finished(config):
        say(f"{folder} is finished. To extend it, add a larger steps=.")
        return Outcome(folder)
    if needs_pretraining(config) and not (resume and _has_begun(folder)):
        if not config.out and make_trainer(config).world_size == 1:
            config = config.model_copy(update={"out": str(new_folder(config.stage))})
        if status := pretrain(config, config_dir, resume, trust):
            say(f"To go on with both stages:\n  {resume_command(Path(config.out or ''))}")
            return Outcome(folder, status)
    return _fit(config, resume, trust, is_last)


def _has_begun(folder: Path) -> bool:
    """Has it written a checkpoint or metrics? A run that was killed before that simply starts again."""
    return (folder / CHECKPOINT).exists() or (folder / METRICS).exists()


def pretrain(config: Config, config_dir: str | None, goes_on: bool, trust: bool) -> int:
    """Make the run that `pretrained=auto` asks for.

    The first rank to arrive trains it, and the others wait.
    """
    make_trainer(config)  # Bad settings are refused before the long part.
    earlier, folder = pretraining_config(config, config_dir), pretrained_folder(config)
    with one_at_a_time(folder.parent):
        if resume := (folder / CONFIG).exists():
            if goes_on:  # The YAML that it was started from may no longer be at hand.
                earlier = configure_resume(folder, [], trust)
            check_is_same_run(folder, earlier)
            if SavedSettings(folder).summary:
                return 0
        write_config(folder.parent, config, PLANNED)
        return fit(earlier, resume, False, config_dir, is_last=False).status


def _fit(config: Config, resume: bool, trust: bool, is_last: bool) -> Outcome:
    folder = Path(config.out or "").expanduser()
    run_folder = RunFolder(resume=resume)
    profiles = [ProfileInFolder(run_folder)] if getattr(config.trainer, "profiler", None) else []
    trainer = make_trainer(config, *profiles, run_folder)
    RunLoggers(config, Path(os.devnull), steps=0)
    has_begun = resume and _has_begun(folder)
    stage = resumed_stage(config, folder, trust) if has_begun else build_stage(config, trust)
    stage.check(trainer.world_size)
    if trainer.is_global_zero:
        print(f"{config.stage} trains on {device_of(trainer)}.", *introduction(stage), sep="\n", flush=True)

    cores = torch.get_num_threads()
    usual_threads = max(1, cores // trainer.num_devices) if "pixels" in stage.spec.shapes else 1
    torch.set_num_threads(config.threads or usual_threads)
    try:
        trainer.fit(stage, ckpt_path=folder / CHECKPOINT if has_begun else None, weights_only=True)
    except DsrError as error:
        if not run_folder.stopped_by:
            raise
        say(str(error))  # The envs hung, or the signal ended them too. The run has been saved.
    finally:
        torch.set_num_threads(cores)
    if trainer.world_size > 1:
        ranks.disband()
    if not trainer.is_global_zero:
        return Outcome(run_folder.folder)
    for profile in profiles:
        print(*profile.reports(), sep="\n")
    if run_folder.stopped_by:
        print(
            f"Stopped and saved at step {stage.steps:,}. Go on with:\n  {resume_command(run_folder.folder)}"
        )
        return Outcome(run_folder.folder, 128 + run_folder.stopped_by)
    _report(stage, run_folder.folder, is_last)
    return Outcome(run_folder.folder)


def _report(stage: Stage, folder: Path, is_last: bool) -> None:
    config, summary = stage.config, read_summary(folder)
    assert summary
    print(
        f"{summary['steps']:,} steps in {summary['seconds']:.0f} s. On {config.eval_episodes} fresh episodes:"
    )
    print(
        describe_metrics(summary["metrics"])
        + describe_skills(summary.get("skills", []))
        + describe_caveats(summary["caveats"])
    )
    print(f"Results: {folder}\nReport:  {folder / REPORT}")
    if not is_last:
        print(flush=True)
    elif summary["has_learnt"]:
        print(f"Next:    {later_command(config, stage.spec, folder)}", flush=True)
    else:
        print(f"Next:    {resume_command(folder)} steps=MORE", flush=True)
