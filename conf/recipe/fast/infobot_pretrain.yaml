# @package _global_
when:
  kind=grid:
    rollout: {gamma: 0.98, gae_lambda: 0.9, value_scale: 10}
  env=multiroom|four_rooms|maze|loop_maze:
    env: {goal_vector: true}
  env=multiroom:
    env: {rooms: 2, room_size: 10}
