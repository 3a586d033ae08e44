# @package _global_
# Discovery on N2S10 for each beta (Figure 5).

hydra:
  sweeper:
    params:
      bottleneck.beta: 0,0.0001,0.001,0.01,0.1
      seed: 10,11,12
