# @package _global_
env: {rooms: 2, room_size: 10, goal_vector: true}
