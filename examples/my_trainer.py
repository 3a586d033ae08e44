"""A stage in a Trainer of your own. Arguments are overrides, as on the command line."""

import sys

from lightning.pytorch import Callback, Trainer
from lightning.pytorch.loggers import CSVLogger

import dsr


class StopWhenSolved(Callback):
    def on_train_batch_end(self, trainer, stage, outputs, batch, index):
        trainer.should_stop |= stage.latest.get("success_rate", 0) > 0.99


config = dsr.configure("stage=goal_transfer", "bonus=count", "env.rooms=3", "env.room_size=4", *sys.argv[1:])
folder = dsr.RunFolder()
trainer = Trainer(
    max_epochs=1,
    devices=1,
    logger=CSVLogger("runs/my_logs"),
    callbacks=[StopWhenSolved(), folder],
    enable_checkpointing=False,
)
trainer.fit(dsr.build_stage(config))
print(dsr.load(folder.folder).summary["metrics"])
