"""`dsr-train -m`: one run folder for each job, which a later command finds again."""

import hashlib
import re
import time
from collections.abc import Sequence
from pathlib import Path

from dsr.api.configure import configure
from dsr.api.console import say
from dsr.api.jobs import Job
from dsr.cli.launch import launch, launcher_words
from dsr.commands import command
from dsr.config.compose import Composition
from dsr.config.overrides import expanded, key_of, quote_paths, value_of
from dsr.config.schema import Config
from dsr.errors import DsrError
from dsr.runs.folder import CONFIG
from dsr.runs.settings import SavedSettings, may_change

LONGEST_NAME = 120


def sweep(overrides: list[str], config_dir: str | None, trust: bool) -> int:
    """Every job is checked before the first one starts. Returns the exit status."""
    outs = [value_of(word) for word in overrides if key_of(word) == "out"]
    root = Path(outs[-1] if outs else f"runs/sweep-{time.strftime('%Y%m%d-%H%M%S')}").expanduser()
    if (root / CONFIG).exists():
        raise DsrError(f"{root} already holds a run. Give the sweep another out.")
    for_hydra = [word for word in overrides if key_of(word).startswith("hydra")]
    words = [
        quote_paths(word, sweep=True) for word in overrides if key_of(word) != "out" and word not in for_hydra
    ]
    preset = Composition(expanded(words)[0], config_dir).merged().get("hydra", {})
    launcher = launcher_words(preset, for_hydra, config_dir)
    combinations, swept = _expand(words, preset.get("sweeper", {}).get("params") or {})
    configs = [configure(*job, config_dir=config_dir, trust=trust) for job in combinations]
    folders = _folders(root, combinations, configs, swept)
    jobs = [Job(*parts, config_dir, trust) for parts in zip(folders, combinations, strict=True)]
    for job, config in zip(jobs, configs, strict=True):
        _check(job, config)

    def unfinished() -> list[Job]:
        return [job for job, config in zip(jobs, configs, strict=True) if not job.is_finished(config)]

    waiting = unfinished()
    say(f"{len(jobs)} jobs in {root}; {len(jobs) - len(waiting)} are finished already.")
    if waiting:
        launch(root, waiting, launcher, config_dir)
    if failed := [str(job.folder) for job in unfinished()]:
        raise DsrError(f"These jobs did not finish: {', '.join(failed)}. Repeat the command to go on.")
    say(f"All jobs are finished. Compare them with:\n  {command('report', root)}")
    return 0


def _expand(words: list[str], preset: dict[str, str]) -> tuple[list[list[str]], set[str]]:
    """Each job's words, and the swept keys that name its folder. The command's values replace a preset's."""
    given = set(map(key_of, words))
    # As in Hydra, a preset escapes an interpolation that each job is to resolve for itself.
    sweeps = [
        f"{key}={values}".replace("\\${", "${") for key, values in preset.items() if key_of(key) not in given
    ]
    combinations = expanded([*words, *sweeps])
    shared = set(combinations[0]).intersection(*combinations)
    varied = {key_of(word) for job in combinations for word in job if word not in shared}
    # A preset's keys always name its jobs, so that it can be run in parts.
    return combinations, varied | set(map(key_of, preset))


def _folders(root: Path, combinations: list[list[str]], configs: list[Config], swept: set[str]) -> list[Path]:
    """Each job's folder.

    A job that an earlier sweep began keeps its folder, even if other keys were swept.
    """
    named = [
        root / job_name(job, swept, config.seed) for job, config in zip(combinations, configs, strict=True)
    ]
    if len(set(named)) < len(named):
        raise DsrError("Two jobs of this sweep are the same. Give each value once.")
    runs = {file.parent: SavedSettings(file.parent) for file in sorted(root.glob(f"*/{CONFIG}"))}
    jobs = dict(zip(named, configs, strict=True))
    in_place = {name for name in jobs.keys() & runs.keys() if _is_same_job(runs[name], jobs[name], set())}
    unclaimed = [folder for folder in runs if folder not in in_place]
    folders = []
    for name, config in jobs.items():
        same = (folder for folder in unclaimed if _is_same_job(runs[folder], config, swept))
        folders.append(name if name in in_place else next(same, name))
        unclaimed = [folder for folder in unclaimed if folder != folders[-1]]
    return folders


def _is_same_job(run: SavedSettings, config: Config, swept: set[str]) -> bool:
    if run.values.get("seed") != config.seed:
        return False
    return all(may_change(key) and key not in swept for key in run.differences(config))


def job_name(job: Sequence[str], swept: set[str], seed: int) -> str:
    """Such as `bonus-count_seed-0`. The seed is always there, so that more seeds can be added later."""
    values = {key_of(word): value_of(word) for word in job} | {"seed": str(seed)}
    parts = [f"{key}-{values[key]}" for key in [*sorted(swept - {"seed"}), "seed"]]
    name = re.sub(r"[^\w.+-]+", "-", "_".join(parts))
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return name if len(name) <= LONGEST_NAME else f"{digest}_{name[-LONGEST_NAME:]}"


def _check(job: Job, config: Config) -> None:
    from dsr.api.auto import needs_pretraining, pretraining_config
    from dsr.api.build import build_stage

    job.check_folder(config)
    if not job.has_begun:
        config = config.model_copy(update={"out": str(job.folder)})
        while needs_pretraining(config):
            config = pretraining_config(config, job.config_dir)
        build_stage(config, job.trust)
