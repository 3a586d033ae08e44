# @package _global_
when:
  env=multiroom|four_rooms|maze|loop_maze:
    # Discovery explores one level, from anywhere, with nothing to open and nothing to find.
    env: {layout_seed: 0, goal: false, doors_open: true, random_start: true, max_steps: 100}
  env=multiroom:
    env: {rooms: 2, room_size: 10}
