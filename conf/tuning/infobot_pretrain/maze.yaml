# @package _global_
env: {goal_vector: true}
