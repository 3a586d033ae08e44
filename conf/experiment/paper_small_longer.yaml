# @package _global_
# N3S4 with decision states after a longer discovery: paper_n2s6 with steps=2000000 out=runs/paper_n2s6_longer.
defaults:
  - override /stage: goal_transfer
  - override /recipe: paper

pretrained: runs/paper_n2s6_longer/loss-ds_vic_seed-${seed}
env: {rooms: 3, room_size: 4}

hydra:
  sweeper:
    params:
      seed: 30,31,33,34,35
