# @package _global_
num_envs: 16
model: {bf16: false, dueling: false, saturate: false, moments: false}
optimizer: {lr: 6.25e-5, eps: 1.5e-4}
replay: {size: 1_000_000, warmup: 50_000}
metric: {batch: 32, every: 4, target_every: 10_000, lr: 6.25e-5, monte_carlo_share: 0.1, horizon: 100, tandem: true}
partitions: {growth: 1.2}
