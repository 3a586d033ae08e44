stage: infobot_pretrain
recipe: fast
seed: 0
steps: 640
out: infobot_pretrain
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
  goal_vector: true
  layout_seed: null
  goal: true
  doors_open: false
  random_start: false
loss:
  name: ppo
  _target_: dsr.losses.PPOLoss
  entropy_coeff: 0.01
  critic_coeff: 0.5
  normalize_advantage: true
  clip_epsilon: 0.2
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
  lr: 0.0015
  eps: 1.0e-08
  max_grad_norm: 0.5
logger: {}
trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32-true
bonus:
  name: none
  _target_: dsr.subgoals.Bonus
  scale: 0.0
partitions:
  initial: 5
  max: 100
  gap: 1000
  growth: 1.03
  rate_decay: 0.99
  death_window: null
reward_scale: 1.0
rollout:
  length: 8
  epochs: 3
  minibatches: 4
  gamma: 0.98
  gae_lambda: 0.9
  value_scale: 10.0
entropy:
  boost: 6.0
  steps: 500000
bottleneck:
  beta: 0.001
  start: 64
  ramp: 128
  after_empowerment: null
