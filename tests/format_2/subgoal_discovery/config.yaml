format: 2
stage: subgoal_discovery
_target_: dsr.stages.subgoal_discovery.SubgoalDiscovery
recipe: fast
seed: 0
steps: 640
out: subgoal_discovery
pretrained: null
num_envs: 4
threads: 1
compile: false
log_every: 64
checkpoint_seconds: 300.0
eval_episodes: 2
env:
  name: multiroom
  rooms: 2
  room_size: 4
  grid_size: 9
  max_steps: 20
  view_size: 3
  goal_vector: false
  layout_seed: null
  goal: true
  doors_open: false
  random_start: false
  face_east: false
loss:
  name: inverse
  _target_: dsr.losses.InverseLoss
  length_coeff: 0.02
model:
  hidden:
  - 8
  channels:
  - 16
  - 32
  - 32
  grid_cnn: false
  focus: 0.0
  colour_gain: 1.0
  full_one_hot: false
  goal_scale: 0.1
  bf16: true
  recurrent: false
  action_trace: false
  towers: null
  option_first: false
  separate_policy: false
  memory: 8
  latent: 4
  dueling: true
  saturate: false
  distance: effort
  moments: false
optimizer:
  name: adam
  lr: 0.003
  eps: 1.0e-08
  max_grad_norm: 10.0
logger: {}
figures:
  axes: null
  names: null
  layout_seed: null
trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32-true
replay:
  size: 1024
  warmup: 32
features:
  batch: 8
  every: 32
play:
  length: 8
  longest_hold: 4
