# @package _global_
# Q-learning from mountain_car_metric, with and without pellets.
defaults:
  - override /stage: pellet_q
  - override /env: mountain_car

pretrained: runs/mountain_car_metric/seed-${seed}

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: 0,1,2
