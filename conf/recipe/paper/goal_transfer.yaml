# @package _global_
defaults:
  - /recipe/fast/goal_transfer
  - _self_

steps: 8_200_000
num_envs: 64
entropy: {boost: 1}
model: {grid_cnn: true, channels: [16, 32, 64], hidden: [64], memory: 64, latent: 128, bf16: false, recurrent: true}
optimizer: {name: rmsprop, lr: 7.0e-4, eps: 1.0e-5}
loss: {name: a2c, entropy_coeff: 0.01, normalize_advantage: false}
reward_scale: 30
rollout: {length: 100, gamma: 0.99, gae_lambda: 0.95, value_scale: 1, largest_return: null}
when:
  env=multiroom|four_rooms|maze:
    env: {view_size: 3, goal_vector: true}
  task=multiroom room_size=4:
    steps: 500_000
    rollout: {length: 5}
  bonus=count|heuristic:
    bonus: {scale: 0.1, novelty: count}
  bonus=decision_states|diayn|random_encoder:
    bonus: {scale: 0.01, novelty: count, normalize: false}
  bonus=infobot:
    bonus: {scale: 0.001, novelty: count, normalize: false}
