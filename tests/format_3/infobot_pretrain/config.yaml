format: 3
stage: infobot_pretrain
_target_: dsr.methods.decision_states.infobot_pretrain.InfoBotPretrain
recipe: fast
seed: 0
steps: 640
out: infobot_pretrain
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
  goal_vector: true
  layout_seed: null
  goal: true
  doors_open: false
  random_start: false
  face_east: false
loss:
  name: ppo
  _target_: dsr.losses.PPOLoss
  entropy_coeff: 0.01
  barrier_coeff: 0.0
  critic_coeff: 0.5
  normalize_advantage: true
  clip_epsilon: 0.2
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
  lr: 0.0015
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
bonus:
  name: none
  _target_: dsr.subgoals.Bonus
  scale: 0.0
partitions:
  initial: 5
  max: 100
  gap: 1000
  growth: 1.03
  spacing: null
  rate_decay: 0.99
  death_window: null
reward_scale: 1.0
rollout:
  length: 8
  epochs: 3
  minibatches: 4
  gamma: 0.98
  gae_lambda: 0.9
  stagger: true
  time_out_ends: false
  standardize_each_step: false
  entropy_reward: 0.0
  value_scale: 10.0
  largest_return: null
entropy:
  boost: 6.0
  steps: 500000
bottleneck:
  beta: 1.0e-05
  start: 64
  ramp: 128
  after_empowerment: null
