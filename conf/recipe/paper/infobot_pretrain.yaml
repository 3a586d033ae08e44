# @package _global_
# InfoBot, as DS-VIC's authors train that baseline.
defaults:
  - /recipe/paper/parts/layers
  - _self_

agent: paper
steps: 2_000_000
model: {channels: [16, 32, 64], hidden: [64], memory: 64, latent: 128, towers: null, option_first: false, separate_policy: false}
loss: {entropy_coeff: 0.01}
rollout: {length: 5, stagger: true, time_out_ends: false, standardize_each_step: false, entropy_reward: 0}
bottleneck: {beta: 1.0e-3, start: 100_000, ramp: 100_000}
when:
  env=multiroom|four_rooms|maze|loop_maze:
    env: {view_size: 3, goal_vector: true}
  env=multiroom:
    env: {rooms: 2, room_size: 10}
  bonus=count|heuristic:
    bonus: {scale: 0.1, novelty: count}
  bonus=decision_states|diayn|random_encoder:
    bonus: {scale: 0.01, novelty: count, normalize: false}
  bonus=infobot:
    bonus: {scale: 0.001, novelty: count, normalize: false}
