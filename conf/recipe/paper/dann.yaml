# @package _global_
model: {bf16: false, dueling: false}
optimizer: {lr: 6.25e-5, eps: 1.5e-4}
replay: {size: 1_000_000, warmup: 50_000}
metric: {batch: 32, every: 4, target_every: 10_000, lr: 6.25e-5}
partitions: {growth: 1.2}
