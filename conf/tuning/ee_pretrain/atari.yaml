# @package _global_
eval_episodes: 4
model: {hidden: [], channels: [16, 16, 16]}
