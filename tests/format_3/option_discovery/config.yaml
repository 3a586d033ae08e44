format: 3
stage: option_discovery
_target_: dsr.methods.decision_states.option_discovery.OptionDiscovery
recipe: fast
seed: 0
steps: 640
out: option_discovery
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
  goal: false
  doors_open: true
  random_start: true
  face_east: false
loss:
  name: ds_vic
  _target_: dsr.losses.DSVICLoss
  entropy_coeff: 0.03
  critic_coeff: 0.5
  gamma: 1.0
  gae_lambda: 0.9
  normalize_advantage: true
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
  lr: 0.003
  eps: 1.0e-08
  max_grad_norm: 0.5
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
options:
  horizon: 8
  initial: 2
  max: 7
  threshold: 0.2
  mean: arithmetic
  position_bins: true
  softmax: active
  classifier_lr: 0.003
  classifier_steps: 2
entropy:
  boost: 4.0
  steps: 1600000
bottleneck:
  beta: 0.001
  start: 64
  ramp: 128
  after_empowerment: null
map_estimate: prior
