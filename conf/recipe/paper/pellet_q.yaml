# @package _global_
defaults:
  - /recipe/paper/parts/pellets
  - _self_

steps: 7_500_000
reward_scale: 1
reward_unit: 1
loss: {monte_carlo_share: 0.1, double: true, huber: 1}
metric: {tandem: true, lr: 6.25e-5}
q: {batch: 32, every: 4, target_every: 10_000, gamma: 0.99, n_step: 1, clip_reward: false, priority: 0, average: null}
epsilon: {final: 0.01, steps: 1_000_000, patience: 500, spell: null, guided: 0, evaluation: 0.01, evaluation_patience: null}
# The fifth gap: pre-training has used four.
partitions: {gap: 41_472}
when:
  bonus=pellets:
    bonus: {scale: 1, cap: 0.1}
  kind=pixels:
    model: {channels: [32, 64, 64], hidden: [512]}
  task=atari:
    eval_episodes: 10
    q: {clip_reward: true}
