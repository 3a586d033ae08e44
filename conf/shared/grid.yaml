max_steps: null
view_size: 7
goal_vector: false
layout_seed: null
goal: true
doors_open: false
random_start: false
