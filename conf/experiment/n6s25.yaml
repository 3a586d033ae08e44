# @package _global_
# Transfer from n2s10 to N6S25.
defaults:
  - override /stage: goal_transfer

pretrained: runs/n2s10/seed-${seed}

hydra:
  sweeper:
    params:
      bonus: decision_states,count,none
      seed: 10,11,12
