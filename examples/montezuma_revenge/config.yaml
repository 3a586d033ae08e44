format: 2
stage: pellet_q
_target_: dsr.stages.pellet_q.PelletQ
recipe: fast
seed: 17
steps: 1436000
out: null
pretrained: null
num_envs: 32
threads: 1
compile: false
log_every: 10000
checkpoint_seconds: 1500.0
eval_episodes: 20
env:
  name: atari
  game: montezuma_revenge
  sticky: 0.25
  frame_skip: 4
  full_action_space: false
  max_steps: 27000
loss:
  name: mixed_q
  _target_: dsr.losses.MixedQLoss
  monte_carlo_share: 0.1
  double: true
  huber: 1.0
model:
  hidden:
  - 256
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
  memory: 64
  latent: 16
  dueling: true
  saturate: true
  distance: effort
  moments: false
optimizer:
  name: adam
  lr: 0.00025
  eps: 0.00015
  max_grad_norm: 10.0
logger:
  tensorboard:
    _target_: lightning.pytorch.loggers.TensorBoardLogger
    name: ''
    version: ''
    default_hp_metric: false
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
bonus:
  name: pellets
  _target_: dsr.subgoals.Pellets
  scale: 1.0
  cap: 0.3
partitions:
  initial: 5
  max: 256
  gap: 4000
  growth: 1.01
  spacing: null
  rate_decay: null
  death_window: null
reward_scale: 1.0
replay:
  size: 500000
  warmup: 4000
metric:
  batch: 64
  every: 256
  target_every: 4000
  gamma: 0.99
  horizon: 100
  monte_carlo_share: 0.1
  clip: 0.5
  reward_scale: 1.0
  loss: null
  tandem: true
  lr: 0.001
q:
  batch: 64
  every: 32
  target_every: 6400
  gamma: 0.99
  n_step: 5
  clip_reward: true
  normalize_reward: true
  priority: 0.6
  average: 20000
epsilon:
  final: 0.02
  steps: 40000
  patience: 120
  spell: 120
  guided: 0.5
  evaluation: 0.01
  evaluation_patience: 500
