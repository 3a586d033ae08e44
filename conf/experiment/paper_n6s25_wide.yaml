# @package _global_
# paper_n6s25 with a wider view and five times as many updates, for half as many steps.
# It starts from: experiment=paper_n2s10 env.view_size=5 out=runs/paper_n2s10_wide
defaults:
  - override /stage: goal_transfer
  - override /recipe: paper

pretrained: runs/paper_n2s10_wide/seed-${seed}
steps: 4_100_000
env: {view_size: 5}
rollout: {length: 20}

hydra:
  sweeper:
    params:
      seed: 10,11,12
