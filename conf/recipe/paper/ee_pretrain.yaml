# @package _global_
defaults:
  - /recipe/fast/ee_pretrain
  - _self_

steps: 2_115_000
model: {bf16: false, dueling: false}
optimizer: {lr: 6.25e-5, eps: 1.5e-4}
replay: {size: 1_000_000, warmup: 50_000}
metric: {batch: 32, every: 4, target_every: 10_000}
partitions: {gap: 20_000, growth: 1.2}
when:
  env=atari:
    env: {full_action_space: true}
