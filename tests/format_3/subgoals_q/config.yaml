format: 3
stage: pellet_q
_target_: dsr.methods.pellets.pellet_q.PelletQ
recipe: fast
seed: 0
steps: 640
out: subgoals_q
pretrained: subgoal_discovery
num_envs: 4
threads: 1
compile: false
log_every: 64
checkpoint_seconds: 300.0
eval_episodes: 2
env:
  name: gym
  id: toys:Vault-v0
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
  name: mixed_q
  _target_: dsr.losses.MixedQLoss
  monte_carlo_share: 0.1
  double: true
  huber: 1.0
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
  lr: 0.001
  eps: 0.00015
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
bonus:
  name: subgoals
  _target_: dsr.subgoals.Subgoals
  scale: 1.5
  event: 0.1
  place: 0.05
  state: 0.004
  keep_learning: true
  fade:
  - 0.4
  - 0.7
  loss: null
  ignore: []
  practice: 0.0
partitions:
  initial: 5
  max: 8
  gap: 40
  growth: 1.03
  spacing: null
  rate_decay: 0.99
  death_window: null
reward_scale: 1.0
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
  loss: null
  tandem: true
  lr: 0.0005
q:
  batch: 8
  every: 16
  target_every: 48
  gamma: 0.99
  n_step: 5
  clip_reward: false
  normalize_reward: true
  priority: 0.0
  average: 5000
epsilon:
  final: 0.05
  steps: 400
  patience: 500
  spell: null
  guided: 0.0
  evaluation: 0.01
  evaluation_patience: null
