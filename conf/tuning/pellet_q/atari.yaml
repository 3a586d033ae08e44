# @package _global_
steps: 250_000
eval_episodes: 10
log_every: 10_000
model: {hidden: [256], saturate: true}
optimizer: {lr: 2.5e-4}
replay: {size: 500_000}
metric: {tandem: false, monte_carlo_share: 1, horizon: 30, every: 128, target_every: 4000, lr: 1.0e-4}
q: {target_every: 4000, priority: 0.6}
epsilon: {final: 0.02, steps: 40_000}
partitions: {gap: 6000, growth: 1.08}
