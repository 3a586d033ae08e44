# @package _global_
defaults:
  - ds_vic@loss
  - _self_

loss: {name: diayn, _target_: dsr.losses.DIAYNLoss}
bottleneck: {beta: 1}
