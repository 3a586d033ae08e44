# @package _global_
defaults:
  - /partitions: default
  - _self_
  - /env: multiroom
  - /loss: ppo
  - /bonus: decision_states
  - /agent: ppo

stage: goal_transfer
_target_: dsr.training.goal_transfer.GoalTransfer
steps: 1_000_000
log_every: 10_240
eval_episodes: 200
subgoals_agent: false
when:
  agent!=reacher:
    entropy: {steps: 500_000}
    rollout: {stagger: true, time_out_ends: false, standardize_each_step: false, entropy_reward: 0}
  agent=reacher:
    _target_: dsr.methods.subgoals.reaching.transfer.ReachingTransfer
    steps: 200_000
    eval_episodes: 100
  agent=reacher chosen!=bonus:
    bonus: subgoals
  agent=reacher bonus=subgoals:
    pretrained: auto
  agent=reacher pretrained!=auto pretrained_loss=td3: {loss: td3}
  agent=reacher pretrained!=auto pretrained_loss=sac: {loss: sac}
  agent=reacher pretrained!=auto pretrained_loss=tqc: {loss: tqc}
