# @package _global_
# Pre-training on the hard games. docs/pellets.md gives the reasons.
defaults:
  - override /stage: ee_pretrain
  - override /loss: effort

steps: 50_000
num_envs: 32
model: {saturate: true, moments: true}
replay: {size: 250_000}
optimizer: {lr: 2.0e-3}
partitions: {gap: 3000}
metric: {monte_carlo_share: 1, horizon: 30, every: 32}
