# @package _global_
eval_episodes: 10
model: {hidden: [256]}
