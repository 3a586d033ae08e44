# @package _global_
# Discovery explores one level, from anywhere, with nothing to open and nothing to find.
env: {layout_seed: 0, goal: false, doors_open: true, random_start: true, max_steps: 100}
