# @package _global_
# None of our additions to the layers that read an observation.
model:
  grid_cnn: false
  focus: 0
  colour_gain: 1
  full_one_hot: false
  goal_scale: 0.1
  bf16: false
  saturate: false
  layer_norm: false
  moments: false
