# @package _global_
# The one place that chooses a file of conf/agent, from what the env shows. The last line that holds wins.
when:
  kind=vector: {agent: explorer_vector}
  kind=grid: {agent: explorer_grid}
  scene=true: {agent: explorer_scene}
  actions=continuous: {agent: explorer_continuous}
  bonus!=subgoals|observation_count|etd stage=goal_transfer subgoals_agent=false: {agent: ppo}
  stage=skill_learning loss!=ppo|a2c kind=vector scene=false actions=continuous: {agent: reacher}
  # A goal env is learnt in hindsight, unless the user has chosen another bonus or loss.
  stage=goal_transfer actions=continuous chosen!=loss bonus=subgoals|none goal_env=true: {agent: reacher}
  stage=goal_transfer actions=continuous chosen!=loss|bonus pretrained=none|auto goal_env=true: {agent: reacher}
  stage=goal_transfer actions=continuous chosen!=loss|bonus pretrained_loss=ddpg|td3|sac|tqc|inverse goal_env=true:
    agent: reacher
  loss=ddpg|td3|sac|tqc: {agent: reacher}
  stage=skill_learning loss!=ppo|a2c kind!=pixels one_choice=true: {agent: planner}
  # The subgoals of one fixed level are mostly places, which the planner's learner cannot find from a small view.
  stage=skill_learning kind=grid env.layout_seed!=none: {agent: explorer_grid}
