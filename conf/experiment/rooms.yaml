# @package _global_
# Q-learning on one N4S5 level, with and without pellets.
defaults:
  - override /stage: pellet_q
  - override /env: multiroom

pretrained: auto
env: {rooms: 4, room_size: 5, max_steps: 100}
when:
  bonus=pellets: {steps: 150_000}

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: 40,41,42,43,44,45,46,47,48,49
