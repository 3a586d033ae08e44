"""Commands that we print for the user to paste."""

import shlex
import sys
from pathlib import Path


def command(program: str, *arguments: object) -> str:
    """`train`, `eval` or `report`, spelt as the user can run it."""
    from_clone = program == "train" and Path(sys.argv[0]).name == "train.py"
    words = ["python", sys.argv[0]] if from_clone else [f"dsr-{program}"]
    return shlex.join([*words, *map(str, arguments)])


def resume_command(folder: Path) -> str:
    return command("train", f"resume={folder}")
