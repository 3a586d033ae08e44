# @package _global_
# Pellets by exploration effort on five games, beside no bonus. docs/pellets.md gives the reasons.
defaults:
  - override /stage: pellet_q

pretrained: auto
pretraining:
  loss: effort
  steps: 50_000
  num_envs: 32
  model: {saturate: true, moments: true}
  replay: {size: 250_000}
  optimizer: {lr: 2.0e-3}
  partitions: {gap: 3000}
  metric: {monte_carlo_share: 1, horizon: 30, every: 32}
steps: 500_000
num_envs: 32
log_every: 10_000
eval_episodes: 20
model: {saturate: true}
replay: {size: 500_000}
metric: {tandem: false, monte_carlo_share: 1, horizon: 30}
q: {every: 16, target_every: 4000, n_step: 5, priority: 0.6, average: 20_000}
epsilon: {patience: 120, spell: 120, evaluation_patience: null}
partitions: {max: 100, gap: 6000, growth: 1.08}
# The baseline also gets the steps that pre-training takes.
when:
  bonus=pellets:
    steps: 450_000
    bonus: {cap: 0.3}
  env.game=montezuma_revenge|venture:
    steps: 1_500_000
  env.game=montezuma_revenge|venture bonus=pellets:
    steps: 1_250_000
    pretraining: {steps: 250_000}

hydra:
  sweeper:
    params:
      env.game: montezuma_revenge,venture,freeway,battle_zone,robotank
      bonus: pellets,none
      seed: 1,2,3
