"""Reading a run's checkpoint, which never runs code."""

import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch

from dsr.config.saved import check_format, read_config
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.models.snapshot import Snapshot
from dsr.runs.folder import CHECKPOINT


def read_checkpoint(folder: Path) -> dict[str, Any]:
    path = folder / CHECKPOINT
    if not path.is_file():
        raise DsrError(f"{folder} is damaged: it has no {CHECKPOINT}. Restore it or train again.")
    try:
        # Torch does not check the archive's checksums, and a flipped bit would load as a weight.
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile
        with warnings.catch_warnings(action="ignore"):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        version = int(checkpoint["dsr"]["format"])
    except Exception:  # A damaged archive can fail in any way.
        raise DsrError(
            f"{path} is damaged, or holds more than plain data. Restore it or train again."
        ) from None
    check_format(version, folder)
    return checkpoint


def snapshot_of(folder: Path, checkpoint: dict[str, Any]) -> Snapshot:
    """The run as it is handed on: with its best or its averaged weights, where it keeps them."""
    saved = checkpoint["dsr"]
    weights = {
        key: value
        for key, value in checkpoint["state_dict"].items()
        if key.startswith(("network.", "bonus."))
    }
    weights |= {
        key.replace("averaged.", "network.", 1): value
        for key, value in checkpoint["state_dict"].items()
        if key.startswith("averaged.")
    }
    source = saved["source"] and Snapshot.from_plain(saved["source"])
    best = saved["best"]["weights"] if saved["best"] else {}
    snapshot = Snapshot(read_config(folder), EnvSpec.model_validate(saved["spec"]), weights | best, source)
    try:
        snapshot.network()
    except RuntimeError:
        raise DsrError(
            f"{folder} is damaged: its config.yaml does not fit its weights. Restore it."
        ) from None
    return snapshot
