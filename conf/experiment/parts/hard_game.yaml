# @package _global_
# Q-learning on the hard games. docs/pellets.md gives the reasons.
defaults:
  - override /stage: pellet_q

num_envs: 32
log_every: 10_000
eval_episodes: 20
model: {saturate: true}
replay: {size: 500_000}
metric: {tandem: false, monte_carlo_share: 1, horizon: 30}
q: {every: 16, target_every: 4000, n_step: 5, priority: 0.6, average: 20_000}
epsilon: {patience: 120, spell: 120, evaluation_patience: null}
partitions: {max: 100, gap: 6000, growth: 1.08}
when:
  bonus=pellets:
    bonus: {cap: 0.3}
