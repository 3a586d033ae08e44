# @package _global_
# Q-learning from rooms_metric, with and without pellets.
defaults:
  - override /stage: pellet_q
  - override /env: multiroom

pretrained: runs/rooms_metric/seed-${seed}

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: 10,11,12
