# @package _global_
# Pellets by the player's distance, with routes: 1.5M steps in all.
defaults:
  - override /stage: pellet_q

pretrained: auto
steps: 1_436_000

hydra:
  sweeper:
    params:
      env.game: montezuma_revenge,venture
      seed: 30,31,32
