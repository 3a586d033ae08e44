# @package _global_
when:
  env=multiroom|four_rooms|maze|loop_maze:
    env: {goal_vector: true}
  env=multiroom:
    env: {rooms: 2, room_size: 10}
