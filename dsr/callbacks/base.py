"""A callback that knows which stage it serves."""

from typing import Any, Generic, TypeVar

from lightning.pytorch import Callback, Trainer

S = TypeVar("S")


class Schedule(Callback, Generic[S]):
    """Lightning's hooks take any module. These three take the stage."""

    def at_start(self, stage: S) -> None: ...
    def before_batch(self, stage: S) -> None: ...

    def after_batch(self, stage: S, outputs: dict[str, float]) -> None:
        """`outputs` is what the stage's `learn` returned."""

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        self.at_start(pl_module)

    def on_train_batch_start(self, trainer: Trainer, pl_module: Any, batch: Any, batch_idx: int) -> None:
        self.before_batch(pl_module)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self.after_batch(pl_module, outputs or {})
