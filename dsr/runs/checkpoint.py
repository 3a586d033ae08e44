"""Reading a run's checkpoint, which never runs code."""

import warnings
import zipfile
from pathlib import Path
from typing import Any, TypedDict

import torch

from dsr.config.schema import AUTO, Config
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.runs.folder import CHECKPOINT, PRETRAINED
from dsr.runs.migrations import check_format, format_3, migrate_checkpoint
from dsr.runs.settings import checked_config
from dsr.runs.snapshot import Snapshot


class Saved(TypedDict):
    """What a Lightning checkpoint holds under `dsr`."""

    format: int
    spec: dict[str, Any]
    source: dict[str, Any] | None
    handed_bonus: dict[str, Any] | None
    steps: int
    seconds: float
    latest: dict[str, float]
    ranks: list[dict[str, Any]]


def read_checkpoint(folder: Path, name: str = CHECKPOINT) -> dict[str, Any]:
    path = folder / name
    if not path.is_file():
        raise DsrError(f"{folder} is damaged: it has no {name}. Restore it or train again.")
    try:
        # Torch does not check the archive's checksums, and a flipped bit would load as a weight.
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile
        with warnings.catch_warnings(action="ignore"):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        check_format(int(checkpoint["dsr"]["format"]), folder)
        migrate_checkpoint(checkpoint)
    except DsrError:
        raise
    except Exception:  # A damaged archive can fail in any way.
        raise DsrError(
            f"{path} is damaged, or holds more than plain data. Restore it or train again."
        ) from None
    return checkpoint


def has_learnt(checkpoint: dict[str, Any]) -> bool:
    """Has the stage's first optimiser taken a step?"""
    return all(optimizer["state"] for optimizer in checkpoint["optimizer_states"][:1])


def snapshot_of(folder: Path, config: Config, checkpoint: dict[str, Any], trust: bool) -> Snapshot:
    """The run as later stages use it: its best or averaged weights, and the steps that it really took."""
    saved: Saved = checkpoint["dsr"]
    config = config.model_copy(update={"steps": max(1, min(config.steps, saved["steps"]))})
    weights = config.stage_class.handed_weights(checkpoint)
    spec = EnvSpec.model_validate(saved["spec"])
    snapshot = Snapshot(config, spec, weights, _source(saved["source"], trust), trust=trust)
    if name := config.stage_class.handed_bonus(config):
        snapshot.handed_bonus = saved["handed_bonus"] or format_3.handed_bonus(name, config.recipe, spec)
    try:
        snapshot.network()
    except RuntimeError:
        raise DsrError(
            f"{folder} is damaged: its config.yaml does not fit its weights. Restore it."
        ) from None
    config.stage_class.complete(snapshot, folder)
    if source := snapshot.source:
        earlier = (
            folder / PRETRAINED if config.pretrained == AUTO else Path(config.pretrained or "").expanduser()
        )
        source.config.stage_class.complete(source, earlier)
    return snapshot


def _source(saved: dict[str, Any] | None, trust: bool) -> Snapshot | None:
    if saved is None:
        return None
    config, spec = checked_config(saved["config"], trust), EnvSpec.model_validate(saved["spec"])
    return Snapshot(config, spec, saved["weights"], _source(saved["source"], trust), saved["caveats"])
