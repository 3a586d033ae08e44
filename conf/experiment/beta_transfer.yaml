# @package _global_
# Transfer to N6S25 from each run of the beta experiment (Figure 5).
defaults:
  - override /stage: goal_transfer

steps: 600_000

hydra:
  sweeper:
    params:
      pretrained: >-
        'runs/beta/bottleneck.beta-0_seed-\${seed}',
        'runs/beta/bottleneck.beta-0.0001_seed-\${seed}',
        'runs/beta/bottleneck.beta-0.001_seed-\${seed}',
        'runs/beta/bottleneck.beta-0.01_seed-\${seed}',
        'runs/beta/bottleneck.beta-0.1_seed-\${seed}'
      seed: 10,11,12
