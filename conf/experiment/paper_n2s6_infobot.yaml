# @package _global_
# The paper's InfoBot on N2S6.
defaults:
  - override /stage: infobot_pretrain
  - override /recipe: paper

steps: 500_000
env: {rooms: 2, room_size: 6}

hydra:
  sweeper:
    params:
      seed: 10,11,12
