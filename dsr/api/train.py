"""`dsr.train` and `dsr.solve`: the commands, from Python."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from dsr.analysis.run import Run, load_finished
from dsr.api import build
from dsr.api.auto import needs_pretraining
from dsr.api.cluster import srun_tasks
from dsr.api.configure import configure_command
from dsr.api.fit import Outcome, fit, pretrain
from dsr.api.jobs import has_one_rank, in_own_process, out_word
from dsr.api.process import borrowed_process
from dsr.api.solution import Solution
from dsr.config.overrides import key_of
from dsr.config.schema import Config
from dsr.errors import DsrError
from dsr.runs.claim import check_is_free, new_folder
from dsr.training.stage import Stage


def train(*overrides: str, config_dir: str | Path | None = None, trust: bool = False) -> Run:
    """What `dsr-train` does with these words, such as `"stage=subgoal_discovery"`. Ctrl-C saves first."""
    _check_are_words(overrides)
    yaml_folder = str(config_dir) if config_dir else None
    with borrowed_process():
        config = configure_command(overrides, config_dir, trust)
        resume = "resume" in map(key_of, overrides)
        if config.out and not resume:
            check_is_free(Path(config.out).expanduser())
        if has_one_rank(config):
            outcome = fit(config, resume, trust, yaml_folder)
        else:
            outcome = _with_new_ranks(config, list(overrides), yaml_folder, trust)
        _raise_for(outcome.status)
        return load_finished(outcome.folder, trust or not resume)


def build_stage(config: Config, trust: bool = False) -> Stage:
    """The LightningModule of the config's stage. It brings its own data and schedules to any `Trainer`.

    With `pretrained=auto` it first makes that run: in `OUT/pretrained`, or with no `out` only for itself.
    """
    if not needs_pretraining(config):
        return build.build_stage(config, trust)
    with borrowed_process(), TemporaryDirectory() as temporary:
        placed = config.model_copy(update={"out": config.out or temporary})
        _raise_for(pretrain(placed, None, goes_on=False, trust=trust))
        stage = build.build_stage(placed, trust)
    stage.config = config
    return stage


def solve(env_id: str, *overrides: str, config_dir: str | Path | None = None) -> Path:
    """What `dsr-solve` does. Returns the folder that holds its runs and `report.html`."""
    _check_are_words([env_id, *overrides])
    with borrowed_process():
        solution = Solution(env_id, overrides, str(config_dir) if config_dir else None)
        _raise_for(solution.run())
        return solution.root


def _check_are_words(words: Sequence[object]) -> None:
    for word in words:
        if not isinstance(word, str):
            raise DsrError(f'Give each setting as a string of its own, such as "steps=1000", not {word!r}.')


def _with_new_ranks(config: Config, words: list[str], config_dir: str | None, trust: bool) -> Outcome:
    """Train on several ranks in a new process.

    Lightning would start them by rerunning the caller's script.
    """
    if srun_tasks() > 1 or "TORCHELASTIC_RUN_ID" in os.environ:
        raise DsrError("Under srun or torchrun, start dsr-train itself, or fit dsr.build_stage(config).")
    if config.out:
        return Outcome(Path(config.out).expanduser(), in_own_process(words, config_dir, trust))
    folder = new_folder(config.stage)
    return Outcome(folder, in_own_process([*words, out_word(folder)], config_dir, trust))


def _raise_for(status: int) -> None:
    if status == 128 + signal.SIGINT:
        raise KeyboardInterrupt
    if status > 128:
        raise SystemExit(status)
    if status:
        raise DsrError("Training failed in its own process, which has printed the cause.")
