# @package _global_
# For skill_learning: a planner that chains rules, and a Q-network that learns their conditions in hindsight.
agent: planner
num_envs: 16
loss: {name: hindsight}
model: {hidden: [192, 192], layer_norm: true, focus: 1, colour_gain: 0.3}
optimizer: {lr: 6.0e-4, max_grad_norm: 10}
replay: {size: 100_000, warmup: 1}
hindsight: {batch: 128, every: 64, target_rate: 0.05}
planner: {enabled: true, length: 16}
