# @package _global_
# Table 1's last column, N6S25.
defaults:
  - override /stage: goal_transfer
  - override /recipe: paper

pretrained: runs/paper_n2s10/seed-${seed}

hydra:
  sweeper:
    params:
      bonus: decision_states,count,random_encoder
      seed: 10,11,12
