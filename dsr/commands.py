"""Commands that we print for the user to paste."""

import re
import shlex
import subprocess
import sys
from pathlib import Path


def command(program: str, *arguments: object) -> str:
    """`train`, `eval` or `report`, spelt as the user can run it."""
    from_clone = program == "train" and Path(sys.argv[0]).name == "train.py"
    words = ["python", sys.argv[0]] if from_clone else [f"dsr-{program}"]
    return " ".join(_quoted(str(word)) for word in [*words, *arguments])


def _quoted(word: str) -> str:
    """In double quotes where those will do, since cmd.exe passes single ones on to the program."""
    if shlex.quote(word) == word:
        return word
    if sys.platform == "win32":
        # The space makes it add the quotes, which cmd.exe needs around & and | too.
        return '"' + subprocess.list2cmdline([f" {word}"])[2:]
    return shlex.quote(word) if re.search(r'["$`\\!]', word) else f'"{word}"'


def resume_command(folder: Path) -> str:
    return command("train", f"resume={folder}")
