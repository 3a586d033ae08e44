# @package _global_
env: {full_action_space: true}
model: {channels: [32, 64, 64], hidden: [512]}
