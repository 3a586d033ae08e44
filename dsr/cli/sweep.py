"""`dsr-train -m`: one run folder for each job. Hydra's launcher decides where and when each job runs."""

import hashlib
import re
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import hydra
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import DictConfig

from dsr.cli.console import prepare_process, say
from dsr.commands import command
from dsr.config.compose import (
    CONF,
    RESUME_KEYS,
    compose_raw,
    configure,
    configure_resume,
    key_of,
    quote_paths,
    quoted,
)
from dsr.config.saved import read_config
from dsr.config.schema import Config
from dsr.errors import DsrError
from dsr.runs.folder import CONFIG, is_finished

LONGEST_NAME = 120


def sweep(overrides: list[str], config_dir: str | None) -> int:
    """Every job is checked before the first one starts. Returns the exit status."""
    outs = [word.partition("=")[2].strip("'\"") for word in overrides if key_of(word) == "out"]
    root = Path(outs[-1] if outs else f"runs/sweep-{time.strftime('%Y%m%d-%H%M%S')}").expanduser()
    if (root / CONFIG).exists():
        raise DsrError(f"{root} already holds a run. Give the sweep another out.")
    words = [quote_paths(word, sweep=True) for word in overrides if key_of(word) != "out"]
    launcher = [word for word in words if key_of(word).startswith("hydra")]
    words = [word for word in words if word not in launcher]
    composed = compose_raw([*_combinations(words)[0], *launcher], config_dir, return_hydra_config=True)
    # An experiment sweeps over its own values, unless the command gives others.
    preset, given = dict(composed.hydra.sweeper.get("params") or {}), set(map(key_of, words))
    combinations = _combinations(
        [*words, *(f"{key}={values}" for key, values in preset.items() if key_of(key) not in given)]
    )
    # A preset's keys always name its jobs, so that it can be run in parts.
    swept = set(map(key_of, preset)) | {
        key_of(word)
        for job in combinations
        for word in job
        if any(word not in other for other in combinations)
    }
    jobs = {root / job_name(job, swept, composed.seed): job for job in combinations}
    if len(jobs) < len(combinations):
        raise DsrError("Two jobs of this sweep are the same. Give each value once.")
    configs = {folder: _checked(folder, job, config_dir) for folder, job in jobs.items()}

    def unfinished() -> list[Path]:
        return [
            f for f, config in configs.items() if not ((f / CONFIG).exists() and is_finished(f, config.steps))
        ]

    say(f"{len(jobs)} jobs in {root}; {len(jobs) - len(unfinished())} are finished already.")
    if waiting := unfinished():
        _launch(root, [(folder, jobs[folder]) for folder in waiting], launcher, config_dir)
    if failed := unfinished():
        raise DsrError(
            f"These jobs did not finish: {', '.join(map(str, failed))}. Repeat the command to go on."
        )
    say(f"All jobs are finished. Compare them with:\n  {command('report', root)}")
    return 0


def _combinations(words: list[str]) -> list[list[str]]:
    try:
        return BasicSweeper.split_arguments(OverridesParser.create().parse_overrides(words), None)[0]
    except (HydraException, ValueError, AssertionError) as error:
        raise DsrError(f"Cannot read the sweep: {str(error).splitlines()[0]}. Write key=a,b,c.") from None


def job_name(job: Sequence[str], swept: set[str], default_seed: int) -> str:
    """Such as `bonus-count_seed-0`. The seed is always there, so that more seeds can be added later."""
    values = {"seed": str(default_seed)} | {key_of(word): word.partition("=")[2].strip("'\"") for word in job}
    parts = [f"{key}-{values[key]}" for key in [*sorted(swept - {"seed"}), "seed"]]
    name = re.sub(r"[^\w.+-]+", "-", "_".join(parts))
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return name if len(name) <= LONGEST_NAME else f"{digest}_{name[-LONGEST_NAME:]}"


def _job_config(folder: Path, job: list[str], config_dir: str | None) -> Config:
    return configure(*job, f"out={quoted(str(folder))}", config_dir=config_dir)


def _checked(folder: Path, job: list[str], config_dir: str | None) -> Config:
    config = _job_config(folder, job, config_dir)
    if (folder / CONFIG).exists():
        new, old = config.comparable(), read_config(folder).comparable()
        for key in new | old:
            if new.get(key) != old.get(key) and key.split(".")[0] not in (*RESUME_KEYS, "out"):
                raise DsrError(
                    f"{folder} holds a run with {key}={old.get(key)}, not {new.get(key)}. Choose another out."
                )
    else:
        from dsr.build import build_stage

        build_stage(config)
    return config


def _launch(
    root: Path, jobs: list[tuple[Path, list[str]]], launcher: list[str], config_dir: str | None
) -> None:
    """Hydra sweeps over the jobs' numbers, and keeps its own files out of the run folders."""
    settings = [
        f"+job={','.join(map(str, range(len(jobs))))}",
        f"hydra.sweep.dir={quoted(str(root))}",
        "hydra.sweep.subdir=.",
        "hydra.output_subdir=null",
        "hydra/job_logging=none",
        "hydra/hydra_logging=none",
    ]
    search = ["--config-dir", str(Path(config_dir).expanduser().resolve())] if config_dir else []
    program = sys.argv
    sys.argv = [program[0], "-m", *search, *launcher, *settings]

    def job(composed: DictConfig) -> None:
        _run_job(jobs, config_dir, composed.job)

    try:
        hydra.main(str(CONF), "config", version_base="1.3")(job)()
    finally:
        sys.argv = program
        HydraConfig.instance().cfg = None
        (root / "multirun.yaml").unlink(missing_ok=True)


def _run_job(jobs: list[tuple[Path, list[str]]], config_dir: str | None, index: int) -> None:
    prepare_process()
    from dsr.cli.fit import fit

    folder, job = jobs[index]
    config, resume = _job_config(folder, job, config_dir), (folder / CONFIG).exists()
    say(f"\nJob {index + 1} of {len(jobs)}: {folder}")
    words = [*job, f"out={quoted(str(folder))}", *(["--config-dir", config_dir] if config_dir else [])]
    changes = [word for word in job if key_of(word).split(".")[0] in RESUME_KEYS]
    changes.append(f"steps={max(config.steps, read_config(folder).steps) if resume else config.steps}")
    try:
        if config.trainer.devices == 1 and config.trainer.strategy == "auto":
            status = fit(configure_resume(folder, changes) if resume else config, resume)
        else:
            status = _in_own_process([f"resume={folder}", *changes] if resume else words)
    except DsrError as error:
        print(f"Error: {error}", file=sys.stderr)
    else:
        if status > 128:
            say("To go on with the whole sweep, repeat its command.")
            sys.exit(status)


def _in_own_process(words: list[str]) -> int:
    """Lightning starts its other ranks by repeating the command line, which must name only this job."""
    with subprocess.Popen([sys.executable, "-m", "dsr", *words]) as process:
        stops = (signal.SIGINT, signal.SIGTERM)
        usual = [signal.signal(stop, lambda number, _: process.send_signal(number)) for stop in stops]
        status = process.wait()
    for stop, handler in zip(stops, usual, strict=True):
        signal.signal(stop, handler)
    return status
