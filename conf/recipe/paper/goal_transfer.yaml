# @package _global_
defaults:
  - /recipe/fast/goal_transfer
  - _self_

steps: 8_200_000
num_envs: 64
entropy: {boost: 1}
model:
  # No layer comes before the GRU.
  hidden: []
  full_one_hot: true
  goal_scale: 0.04
  recurrent: true
  memory: 128
  towers: 128
  latent: 128
  bf16: false
optimizer: {name: rmsprop, lr: 7.0e-4, eps: 1.0e-5}
loss: {name: a2c, entropy_coeff: 0, normalize_advantage: false}
reward_scale: 30
rollout:
  length: 100
  gamma: 0.99
  gae_lambda: 0.95
  stagger: false
  time_out_ends: true
  standardize_each_step: true
  entropy_reward: 0.001
  value_scale: 1
  largest_return: null
when:
  env=multiroom|four_rooms|maze|loop_maze:
    env: {view_size: 3, goal_vector: true, face_east: true}
  task=multiroom room_size=4:
    steps: 500_000
    rollout: {length: 5}
  bonus=count|heuristic:
    bonus: {scale: 0.1, novelty: count_plus_one}
  bonus=decision_states|diayn|random_encoder:
    bonus: {scale: 0.01, novelty: count_plus_one, normalize: false, reads: view_before}
  task=multiroom room_size=4 bonus=decision_states|diayn|random_encoder:
    bonus: {scale: 0.1}
  task=multiroom room_size=4 bonus=decision_states|diayn:
    # A trained encoder's KL differs severalfold between runs, and a large one outbids the goal.
    bonus: {normalize: true, scale: 0.05}
  bonus=infobot:
    # Its encoder was trained with its memory. N3S4 fails with single views, or with ten times the scale.
    bonus: {scale: 0.001, novelty: count_plus_one, normalize: false}
  kind=grid bonus=random_encoder:
    # The encoder of discovery.
    bonus:
      encoder: {grid_cnn: true, channels: [16, 32, 64], hidden: [64], full_one_hot: false, option_first: true}
  bonus=rnd:
    # Or its student could fit the teacher exactly.
    model: {hidden: [64]}
