# @package _global_
# Table 1's last column, N6S25.
defaults:
  - override /stage: goal_transfer
  - override /recipe: paper

pretrained: auto
# Discovery on N2S10 lasts 50k episodes, where the paper's has 6M.
pretraining:
  steps: 1_500_000
  env: {rooms: 2, room_size: 10}

hydra:
  sweeper:
    params:
      bonus: decision_states,count,random_encoder
      seed: 10,11,12
