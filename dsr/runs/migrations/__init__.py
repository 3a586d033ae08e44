"""Reading older run folders as today's. Their files stay as they are until the run trains on.

Each module here converts one format to the next.
"""

from copy import deepcopy
from pathlib import Path
from typing import Any

from dsr.config.trees import Tree
from dsr.errors import DsrError
from dsr.runs.migrations import format_1, format_2, format_3

FORMAT = 4
MIGRATIONS: dict[int, Any] = {1: format_1, 2: format_2, 3: format_3}


def check_format(version: int, folder: Path) -> None:
    if version > FORMAT:
        raise DsrError(
            f"{folder} has the newer format {version}; this dsr reads format {FORMAT}. Upgrade dsr."
        )


def migrate_config(values: Tree, version: int) -> Tree:
    for older in range(version, FORMAT):
        values = MIGRATIONS[older].migrate_config(deepcopy(values))
    return values


def migrate_checkpoint(checkpoint: dict[str, Any]) -> None:
    for older in range(checkpoint["dsr"]["format"], FORMAT):
        MIGRATIONS[older].migrate_checkpoint(checkpoint)
        checkpoint["dsr"]["format"] = older + 1
