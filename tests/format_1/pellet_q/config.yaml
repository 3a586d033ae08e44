stage: pellet_q
recipe: fast
seed: 0
steps: 640
out: pellet_q
pretrained: ee_pretrain
num_envs: 4
threads: null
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
loss:
  name: mixed_q
  _target_: dsr.losses.MixedQLoss
  monte_carlo_share: 0.1
  double: true
model:
  hidden:
  - 8
  channels:
  - 16
  - 32
  - 32
  grid_cnn: false
  bf16: true
  recurrent: false
  memory: 8
  latent: 4
  dueling: true
optimizer:
  name: adam
  lr: 0.001
  eps: 0.00015
  max_grad_norm: 10.0
logger: {}
trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32-true
bonus:
  name: pellets
  _target_: dsr.subgoals.Pellets
  scale: 1.0
  cap: 0.1
partitions:
  initial: 5
  max: 8
  gap: 40
  growth: 1.03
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
  lr: 0.0005
  tandem: true
q:
  batch: 8
  every: 16
  target_every: 48
  gamma: 0.99
  n_step: 5
  clip_reward: true
epsilon:
  final: 0.05
  steps: 400
  patience: 500
  evaluation: 0.01
