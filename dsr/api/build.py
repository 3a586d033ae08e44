"""From a config to a stage that is ready to fit, with its pretrained run."""

import warnings
from pathlib import Path

import torch

from dsr.analysis.run import load_finished
from dsr.api.hints import earlier_command
from dsr.config.schema import AUTO, Config
from dsr.envs import backend_for
from dsr.envs.actions import Choice
from dsr.envs.logged import LOGGED_ENV
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError, DsrWarning
from dsr.runs.checkpoint import read_checkpoint, snapshot_of
from dsr.runs.folder import PRETRAINED
from dsr.runs.settings import SavedSettings
from dsr.runs.snapshot import Snapshot
from dsr.training.stage import Stage


def build_stage(config: Config, trust: bool = False) -> Stage:
    """The LightningModule of the config's stage. It brings its own data and schedules to any `Trainer`."""
    try:
        source = _pretrained(config, trust)
    except DsrError:
        checked_spec(config)  # If the stage cannot take this env, making a pretrained run would not help.
        raise
    spec = checked_spec(config, source.spec if source else None)
    return assemble(config, spec, source)


def checked_spec(config: Config, earlier: EnvSpec | None = None) -> EnvSpec:
    if getattr(config.env, "id", None) == LOGGED_ENV and not getattr(config, "data", None):
        raise DsrError(
            f"stage={config.stage} cannot act in logged episodes. Name an env: env=gym env.id=NAME."
        )
    spec = backend_for(config.env).describe(earlier)
    if config.stage_class.needs_one_choice and not isinstance(spec.action, Choice):
        raise DsrError(
            f"stage={config.stage} needs discrete actions, one at a time, not continuous or compound ones. "
            f"This env's are {spec.action}. Use stage=goal_transfer, which takes the same bonuses."
        )
    if earlier:
        spec.check_feeds(earlier)
    return spec if config.stage_class.has_task else spec.without_words()


def resumed_stage(config: Config, folder: Path, trust: bool = False) -> Stage:
    """The stage that a run's checkpoint loads into."""
    checkpoint = read_checkpoint(folder)
    if not checkpoint["dsr"]["ranks"]:
        raise DsrError(f"{folder} was cut down to its weights, so it cannot train on. Start a new run.")
    snapshot = snapshot_of(folder, config, checkpoint, trust or SavedSettings(folder).is_own)
    stage, done = assemble(config, snapshot.spec, snapshot.source), checkpoint["dsr"]["steps"]
    if config.steps <= done - stage.steps_per_batch:
        raise DsrError(f"{folder} has already taken {done:,} steps. Give more, or leave steps out.")
    return stage


def assemble(config: Config, spec: EnvSpec, source: Snapshot | None) -> Stage:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        stage: Stage = config.stage_class(config, spec, source)
    stage.check(world_size=1)
    return stage


def pretrained_folder(config: Config) -> Path:
    if not config.out:
        raise DsrError("pretrained=auto needs out=FOLDER here, since it keeps its run in OUT/pretrained.")
    return Path(config.out).expanduser() / PRETRAINED


def _pretrained(config: Config, trust: bool) -> Snapshot | None:
    bonus = config.bonus_class()
    if bonus is None and config.pretrained:
        raise DsrError(f"stage={config.stage} starts from nothing. Leave pretrained out, or use resume=.")
    needs, needs_loss = getattr(bonus, "needs", None), getattr(bonus, "needs_loss", None)
    if needs is None:
        if config.pretrained and config.pretrained != AUTO:
            _check_is_a_run(config.pretrained)  # A sweep gives it to every bonus, and some need none.
        return None
    if config.pretrained == AUTO:
        config = config.model_copy(update={"pretrained": str(pretrained_folder(config))})
    try:
        source = _source(config, needs, needs_loss, trust)
    except DsrError as error:
        raise DsrError(f"{error} Make one with:\n  {earlier_command(config, needs, needs_loss)}") from None
    for caveat in source.caveats:
        warnings.warn(f"{config.stage} starts from {config.pretrained}. {caveat}", DsrWarning, stacklevel=3)
    return source


def _check_is_a_run(pretrained: str) -> None:
    try:
        SavedSettings(Path(pretrained).expanduser())
    except DsrError as error:
        raise DsrError(f"Bad pretrained run. {error}") from None


def _source(config: Config, needs: str, needs_loss: str | None, trust: bool) -> Snapshot:
    wants = f"bonus={config.plain()['bonus']['name']} needs"
    if not config.pretrained:
        raise DsrError(f"{wants} pretrained=RUN, a run of stage={needs}, or pretrained=auto.")
    try:
        run = load_finished(config.pretrained, trust)
        run.check_has_learnt()
    except DsrError as error:
        raise DsrError(f"Bad pretrained run. {error}") from None
    if run.config.stage not in (needs, *config.bonus_class().also_takes):
        handed = run.config.stage_class.handed_bonus(run.config)
        advice = f" For that run, give bonus={handed}." if handed else ""
        raise DsrError(
            f"{wants} a run of stage={needs}, and {run.folder} is of stage={run.config.stage}.{advice}"
        )
    if needs_loss not in (None, run.config.loss.name):
        raise DsrError(f"{wants} a run of loss={needs_loss}, and {run.folder} is not one.")
    return run.snapshot
