stage: goal_transfer
recipe: fast
seed: 0
steps: 640
out: goal_transfer
pretrained: option_discovery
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
  name: decision_states
  _target_: dsr.subgoals.DecisionStates
  scale: 0.005
  novelty: first_visit
  normalize: true
  estimate: prior
partitions:
  initial: 5
  max: 8
  gap: 40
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
