format: 3
stage: goal_transfer
_target_: dsr.training.goal_transfer.GoalTransfer
recipe: fast
seed: 0
steps: 640
out: with_costs
pretrained: forces
num_envs: 4
threads: 1
compile: false
log_every: 64
checkpoint_seconds: 300.0
eval_episodes: 2
env:
  name: gym
  id: toys:Yard-v0
  kwargs:
    cost: 0.1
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
  name: ppo
  _target_: dsr.losses.PPOLoss
  entropy_coeff: 0.0
  barrier_coeff: 0.0025
  critic_coeff: 0.5
  normalize_advantage: false
  clip_epsilon: 0.3
model:
  memory: 8
  hidden:
  - 8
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
  layer_norm: false
  moments: false
  recurrent: false
  action_trace: true
  towers: null
  latent: 4
  option_first: false
  separate_policy: false
  dueling: true
  distance: effort
optimizer:
  name: adam
  lr: 0.001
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
  name: subgoals
  _target_: dsr.subgoals.Subgoals
  scale: 1.5
  event: 0.1
  place: 0.05
  state: 0.007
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
rollout:
  length: 8
  epochs: 3
  minibatches: 4
  gamma: 0.99
  gae_lambda: 0.9
  stagger: true
  time_out_ends: false
  standardize_each_step: false
  entropy_reward: 0.0
  value_scale: 3.0
  largest_return: 3.0
entropy:
  boost: 1.0
  steps: 500000
lr_decay: 0.4
subgoals_agent: false
reward_size: 2.5
