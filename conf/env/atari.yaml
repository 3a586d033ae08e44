name: atari
game: freeway
sticky: 0.25
frame_skip: 4
full_action_space: false
max_steps: 27000
