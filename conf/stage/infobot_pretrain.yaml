# @package _global_
defaults:
  - /partitions: default
  - _self_
  - /env: multiroom
  - /loss: ppo
  - /bonus: none
  - /agent: ppo

stage: infobot_pretrain
_target_: dsr.methods.decision_states.infobot_pretrain.InfoBotPretrain
steps: 500_000
log_every: 10_240
eval_episodes: 200
subgoals_agent: false
entropy: {steps: 500_000}
rollout:
  stagger: true
  time_out_ends: false
  standardize_each_step: false
  entropy_reward: 0
bottleneck:
  beta: 1.0e-5
  start: 100_000
  ramp: 100_000
  after_empowerment: null
