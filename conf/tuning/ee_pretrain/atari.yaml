# @package _global_
steps: 44_000
eval_episodes: 4
model: {hidden: [], channels: [16, 16, 16]}
