# @package _global_
env: {view_size: 3, goal_vector: true}
