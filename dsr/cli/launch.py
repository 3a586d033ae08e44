"""Running a sweep's jobs. Hydra's launcher decides where and when."""

import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig

from dsr.api.console import say
from dsr.api.jobs import Job
from dsr.cli.process import prepare_process
from dsr.config.overrides import as_words, key_of, quoted
from dsr.config.trees import Tree
from dsr.errors import DsrError, unknown


def launcher_words(preset: Tree, given: list[str], config_dir: str | None) -> list[str]:
    """The launcher and its settings, from an experiment's `hydra` section and the command line."""
    words = [f"hydra/launcher={preset['/launcher']}"] if "/launcher" in preset else []
    if preset.get("launcher") and not any(key_of(word) == "hydra/launcher" for word in given):
        words += as_words({"hydra": {"launcher": preset["launcher"]}})
    words = list({key_of(word): word for word in [*words, *given]}.values())
    for key in map(key_of, given):
        if not key.startswith(("hydra/launcher", "hydra.launcher.", "hydra.job.env_")):
            raise DsrError(
                f"{key} would do nothing: dsr uses only Hydra's launcher. For a folder, give out=."
            )
    if not words:
        return []
    try:
        with hydra.initialize_config_dir(_search_folder(config_dir), version_base="1.3"):
            hydra.compose(None, words, return_hydra_config=True)
    except MissingConfigException as error:
        name = str(error.missing_cfg_file).rpartition("/")[2]
        if name.startswith("submitit"):
            raise DsrError(
                f"hydra/launcher={name} needs a package. Run: pip install hydra-submitit-launcher"
            ) from None
        raise unknown("hydra/launcher", name, error.options or []) from None
    except HydraException as error:
        raise DsrError(f"Bad launcher settings: {' '.join(str(error).split())}") from None
    return words


def _search_folder(config_dir: str | None) -> str:
    return str(Path(config_dir or Path(__file__).parent).expanduser().resolve())


def launch(root: Path, jobs: list[Job], launcher: list[str], config_dir: str | None) -> None:
    """Run the jobs through Hydra's launcher.

    Hydra sees only their numbers, and writes to a folder of its own.
    """
    root.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix="launcher-", dir=root))
    settings = [
        f"+job={','.join(map(str, range(len(jobs))))}",
        f"hydra.sweep.dir={quoted(str(scratch))}",
        "hydra.sweep.subdir=.",
        "hydra.output_subdir=null",
        "hydra/job_logging=none",
        "hydra/hydra_logging=none",
    ]
    program = sys.argv
    sys.argv = [program[0], "-m", *launcher, *settings]

    def job(composed: DictConfig) -> None:
        _run_job(jobs, composed.job)

    try:
        hydra.main(_search_folder(config_dir), None, version_base="1.3")(job)()
    finally:
        sys.argv = program
        HydraConfig.instance().cfg = None
        (scratch / "multirun.yaml").unlink(missing_ok=True)
        if not any(scratch.iterdir()):  # Otherwise it holds the jobs' logs.
            shutil.rmtree(scratch)


def _run_job(jobs: list[Job], index: int) -> None:
    prepare_process()
    say(f"\nJob {index + 1} of {len(jobs)}: {jobs[index].folder}")
    try:
        with _saving_before_a_requeue():
            status = jobs[index].run()
    except DsrError as error:
        print(f"Error: {error}", file=sys.stderr)
        return
    if status > 128:
        say("To go on with the whole sweep, repeat its command.")
        sys.exit(status)


@contextmanager
def _saving_before_a_requeue() -> Iterator[None]:
    """Make Submitit wait for a checkpoint.

    SIGUSR2 warns of the time limit, and Submitit's handler would requeue the job at once.
    """
    requeue: Any = signal.getsignal(signal.SIGUSR2) if hasattr(signal, "SIGUSR2") else None
    if not callable(requeue):
        yield
        return
    warned = []

    def stop(number: int, frame: Any) -> None:
        warned.append(number)
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGUSR2, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGUSR2, requeue)
    if warned:
        requeue(signal.SIGUSR2, None)
