# @package _global_
# Q-learning from lives_metric, up to 1.5M steps in all.
defaults:
  - override /stage: pellet_q

pretrained: runs/lives_metric/env.game-${env.game}_seed-${seed}
steps: 1_436_000

hydra:
  sweeper:
    params:
      env.game: montezuma_revenge,venture
      seed: 30,31,32
