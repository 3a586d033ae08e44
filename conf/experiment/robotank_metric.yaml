# @package _global_
# The exploration-effort metric on Robot Tank.
defaults:
  - override /stage: ee_pretrain

env: {game: robotank}
steps: 100_000

hydra:
  sweeper:
    params:
      seed: "0"
