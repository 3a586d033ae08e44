# @package _global_
steps: 250_000
eval_episodes: 10
model: {hidden: [256]}
optimizer: {lr: 2.5e-4}
metric: {every: 128, target_every: 4000, lr: 1.0e-4}
q: {target_every: 4000, n_step: 3}
epsilon: {final: 0.02, steps: 40_000}
partitions: {gap: 3000, growth: 1.15}
