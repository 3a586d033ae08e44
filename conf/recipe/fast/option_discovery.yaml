# @package _global_
when:
  env=multiroom|four_rooms|maze|loop_maze:
    # Discovery explores one level, from anywhere, with nothing to open and nothing to find.
    env: {layout_seed: 0, goal: false, doors_open: true, random_start: true, max_steps: 100}
  env=multiroom:
    env: {rooms: 2, room_size: 10}
  task=four_rooms|maze|loop_maze:
    steps: 7_680_000
  task=loop_maze recipe=fast:
    # Its corridors look alike, so an option that need not find its heading first gets further.
    steps: 11_520_000
    env: {face_east: true}
    loss: {entropy_coeff: 0.015}
    entropy: {boost: 8, steps: 3_000_000}
  task=mountain_car:
    steps: 1_000_000
    num_envs: 32
    log_every: 32_000
    eval_episodes: 400
    options: {horizon: 100, initial: 8, max: 8}
    bottleneck: {start: 300_000, ramp: 300_000}
