format: 3
stage: subgoal_discovery
_target_: dsr.methods.subgoals.subgoal_discovery.SubgoalDiscovery
recipe: fast
seed: 0
steps: 640
out: forces
pretrained: null
num_envs: 4
threads: 1
compile: false
log_every: 64
checkpoint_seconds: 300.0
eval_episodes: 2
env:
  name: gym
  id: toys:Yard-v0
  kwargs: {}
  max_steps: null
  subprocesses: false
  keys: null
  categorical: null
  position_key: null
  cell_size: null
  layout_seed: null
  success: null
  success_at: null
loss:
  name: inverse
  _target_: dsr.losses.InverseLoss
  length_coeff: 0.02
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
  longest_hold: 30
data: null
