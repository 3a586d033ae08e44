# @package _global_
defaults:
  - ds_vic@loss
  - _self_

loss: {name: vic, _target_: dsr.losses.VICLoss}
bottleneck: {beta: 0}
