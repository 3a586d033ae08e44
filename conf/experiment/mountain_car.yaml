# @package _global_
# Q-learning on Mountain Car, with and without pellets.
defaults:
  - override /stage: pellet_q
  - override /env: mountain_car

pretrained: auto
# Every step costs 1, which would drown pellets of 0.1.
reward_scale: 0.01
loss: {huber: 1}
epsilon: {patience: 500, final: 0.05}
when:
  bonus=pellets:
    bonus: {cap: 0.1}

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: 0,1,2
