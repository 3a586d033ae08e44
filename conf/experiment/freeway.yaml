# @package _global_
# Q-learning from freeway_metric, with and without pellets.
defaults:
  - override /stage: pellet_q

pretrained: runs/freeway_metric/seed-${seed}

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: 0,1,2
