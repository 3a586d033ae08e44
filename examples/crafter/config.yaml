format: 4
stage: skill_learning
_target_: dsr.methods.subgoals.skill_learning.SkillLearning
recipe: fast
seed: 80
steps: 289000
out: null
pretrained: null
num_envs: 16
threads: 1
compile: false
log_every: 10240
checkpoint_seconds: 300.0
eval_episodes: 30
env:
  name: crafter
  id: dsr/Crafter-v0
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
  observation: symbols
loss:
  name: hindsight
  _target_: dsr.losses.HindsightLoss
  gamma: 0.92
  double: true
model:
  memory: 64
  hidden:
  - 192
  - 192
  channels:
  - 16
  - 32
  - 32
  grid_cnn: false
  focus: 1.0
  colour_gain: 0.3
  full_one_hot: false
  goal_scale: 0.1
  bf16: true
  saturate: false
  layer_norm: true
  moments: false
  recurrent: false
  action_trace: false
  towers: null
  latent: 16
  option_first: false
  separate_policy: false
  dueling: true
  distance: effort
optimizer:
  name: adam
  lr: 0.0006
  eps: 1.0e-08
  max_grad_norm: 10.0
logger: {}
figures:
  axes: null
  names: null
  layout_seed: 1
trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32-true
  enable_progress_bar: false
replay:
  size: 100000
  warmup: 1
bonus:
  name: subgoals
  _target_: dsr.subgoals.Subgoals
  scale: 1.5
  event: 0.1
  place: 0.05
  state: 0.004
  keep_learning: true
  fade: null
  loss: null
  ignore: []
  practice: 0.0
agent: planner
hindsight:
  batch: 128
  every: 64
  target_rate: 0.05
planner:
  length: 16
  enabled: true
