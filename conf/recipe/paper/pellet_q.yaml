# @package _global_
defaults:
  - /recipe/fast/pellet_q
  - _self_

steps: 7_500_000
model: {bf16: false, dueling: false}
optimizer: {lr: 6.25e-5, eps: 1.5e-4}
replay: {size: 1_000_000, warmup: 50_000}
metric: {batch: 32, every: 4, target_every: 10_000, lr: 6.25e-5}
q: {batch: 32, every: 4, target_every: 10_000, n_step: 1, average: null}
epsilon: {final: 0.01, steps: 1_000_000}
# The fifth gap: pre-training has used four.
partitions: {gap: 41_472, growth: 1.2}
when:
  env=atari:
    env: {full_action_space: true}
  kind=pixels:
    model: {channels: [32, 64, 64], hidden: [512]}
