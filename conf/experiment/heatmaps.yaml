# @package _global_
# Decision states with a weak and a strong bottleneck (Figure 3).

steps: 3_840_000
seed: 10

hydra:
  sweeper:
    params:
      env: four_rooms,maze
      bottleneck.beta: 0.001,1
