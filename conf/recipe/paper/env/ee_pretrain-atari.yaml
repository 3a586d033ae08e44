# @package _global_
env: {full_action_space: true}
