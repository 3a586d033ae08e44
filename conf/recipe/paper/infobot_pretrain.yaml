# @package _global_
defaults:
  - /recipe/fast/infobot_pretrain
  - _self_

steps: 2_000_000
num_envs: 64
entropy: {boost: 1}
model: {channels: [16, 32, 64], hidden: [64], memory: 64, latent: 128, bf16: false, recurrent: true}
optimizer: {name: rmsprop, lr: 7.0e-4, eps: 1.0e-5}
loss: {name: a2c, entropy_coeff: 0.01, normalize_advantage: false}
reward_scale: 30
rollout: {length: 5, gamma: 0.99, gae_lambda: 0.95, value_scale: 1}
bottleneck: {beta: 1.0e-3}
when:
  env=multiroom|four_rooms|maze|loop_maze:
    env: {view_size: 3, goal_vector: true}
  bonus=count|heuristic:
    bonus: {scale: 0.1, novelty: count}
  bonus=decision_states|diayn|random_encoder:
    bonus: {scale: 0.01, novelty: count, normalize: false}
  bonus=infobot:
    bonus: {scale: 0.001, novelty: count, normalize: false}
