# @package _global_
steps: 50_000
num_envs: 32
eval_episodes: 4
model: {hidden: [], channels: [16, 16, 16], saturate: true, moments: true}
optimizer: {lr: 2.0e-3}
partitions: {gap: 3000}
# Whole returns over short spans say far more than one-step targets do about which sprite is the player.
# They are noisy too: after a few thousand updates, the metric gets worse.
metric: {monte_carlo_share: 1, horizon: 30, every: 25}
