defaults:
  - default
  - _self_

wandb:
  _target_: lightning.pytorch.loggers.WandbLogger
  project: dsr
