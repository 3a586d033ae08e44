# @package _global_
# Discovery on N2S10 for each beta, and then transfer to N6S25 (Figure 5).
defaults:
  - override /stage: goal_transfer

pretrained: auto
pretraining:
  env: {rooms: 2, room_size: 10}
steps: 600_000

hydra:
  sweeper:
    params:
      pretraining.bottleneck.beta: 0,0.0001,0.001,0.01,0.1
      seed: 10,11,12
