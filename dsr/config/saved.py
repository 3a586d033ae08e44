"""Reading the settings of a run folder."""

import json
from pathlib import Path

import yaml

from dsr.config.schema import Config, validate
from dsr.errors import DsrError

FORMAT = 1


def check_format(version: int, folder: Path) -> None:
    if version > FORMAT:
        raise DsrError(
            f"{folder} has the newer format {version}; this dsr reads format {FORMAT}. Upgrade dsr."
        )


def read_config(folder: Path) -> Config:
    """A run's settings. The file is plain YAML: nothing in it is interpolated or imported."""
    if not (folder / "config.yaml").is_file():
        reason = "it has no config.yaml" if folder.exists() else "it does not exist"
        raise DsrError(f"{folder} is not a run folder: {reason}. Give the `out` folder of a run.")
    try:
        if (folder / "summary.json").is_file():
            check_format(json.loads((folder / "summary.json").read_bytes())["format"], folder)
        values = dict(yaml.safe_load((folder / "config.yaml").read_bytes()))
    except (yaml.YAMLError, ValueError, TypeError, KeyError):
        raise DsrError(
            f"{folder} is damaged: config.yaml or summary.json is unreadable. Restore it or train again."
        ) from None
    return validate(values)
