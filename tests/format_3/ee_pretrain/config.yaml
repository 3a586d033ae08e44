format: 3
stage: ee_pretrain
_target_: dsr.methods.pellets.ee_pretrain.EffortPretrain
recipe: fast
seed: 0
steps: 640
out: ee_pretrain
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
  layout_seed: 0
  goal: true
  doors_open: false
  random_start: false
  face_east: false
loss:
  name: effort
  _target_: dsr.losses.EffortLoss
model:
  memory: 8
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
  saturate: false
  layer_norm: false
  moments: false
  recurrent: false
  action_trace: false
  towers: null
  latent: 4
  option_first: false
  separate_policy: false
  dueling: true
  distance: effort
optimizer:
  name: adam
  lr: 0.0005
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
  enable_progress_bar: false
replay:
  size: 256
  warmup: 32
metric:
  batch: 8
  every: 16
  target_every: 48
  gamma: 0.99
  horizon: 100
  monte_carlo_share: 0.1
  clip: 0.5
  reward_scale: 1.0
partitions:
  initial: 5
  max: 8
  gap: 40
  growth: 1.15
  spacing: null
  rate_decay: 0.99
  death_window: null
