# @package _global_
defaults:
  - /env: multiroom
  - /loss: hindsight
  - /bonus: subgoals
  - /agent: planner
  - _self_

stage: skill_learning
_target_: dsr.methods.subgoals.skill_learning.SkillLearning
pretrained: auto
steps: 1_000_000
log_every: 10_240
eval_episodes: 30
bonus: {fade: null}
when:
  agent=reacher:
    _target_: dsr.methods.subgoals.reaching.skills.ReachingSkills
    steps: 300_000
  agent!=planner|reacher:
    _target_: dsr.methods.subgoals.practice.stage.SkillPractice
    subgoals_agent: true
    bonus: {practice: 0.7}
    entropy: {steps: 500_000}
    rollout: {stagger: true, time_out_ends: false, standardize_each_step: false, entropy_reward: 0}
