stage: ee_pretrain
recipe: fast
seed: 0
steps: 640
out: ee_pretrain
pretrained: null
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
  name: effort
  _target_: dsr.losses.EffortLoss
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
  lr: 0.0005
  eps: 1.0e-08
  max_grad_norm: 10.0
logger: {}
trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32-true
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
  lr: 0.0001
  tandem: true
partitions:
  initial: 5
  max: 8
  gap: 40
  growth: 1.15
  rate_decay: 0.99
  death_window: null
