# @package _global_
# Transfer to six rooms that are really large.
defaults:
  - override /stage: goal_transfer

pretrained: runs/n2s10/seed-${seed}
steps: 3_000_000
env: {grid_size: 50, max_steps: 300}

hydra:
  sweeper:
    params:
      bonus: decision_states,count,random_encoder,rnd
      seed: 10,11,12
