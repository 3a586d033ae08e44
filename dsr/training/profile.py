"""The report of `trainer.profiler`. Lightning would only log it, at a level that the commands silence."""

from typing import Any

from lightning.pytorch import Callback

from dsr.training.run_folder import RunFolder

NAME = "profile"


class ProfileInFolder(Callback):
    """Has the profiler write into the run folder, from where `reports` reads."""

    def __init__(self, run_folder: RunFolder) -> None:
        self.run_folder = run_folder

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        trainer.profiler.dirpath, trainer.profiler.filename = self.run_folder.folder, NAME

    def reports(self) -> list[str]:
        paths = sorted(self.run_folder.folder.glob(f"fit-{NAME}*.txt"))
        return [path.read_text(encoding="utf-8") for path in paths]
