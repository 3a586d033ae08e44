# @package _global_
defaults:
  - /recipe/paper/dann
  - _self_
  - optional /recipe/paper/env: pellet_q-${env}

steps: 7_500_000
q: {batch: 32, every: 4, target_every: 10_000, n_step: 1}
epsilon: {final: 0.01, steps: 1_000_000}
# The fifth gap: pre-training has used four.
partitions: {gap: 41_472}
