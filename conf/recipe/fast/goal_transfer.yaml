# @package _global_
defaults:
  - /recipe/fast/parts/default_agent
  - _self_

when:
  # Steps are small in most vector envs, so a new state is several steps away.
  bonus=subgoals kind=vector scene=false:
    bonus: {state: 0.007}
  bonus=subgoals actions=continuous:
    bonus: {state: 0.007}
  # Other envs get no practice, which gained nothing on the point maze.
  bonus=subgoals kind=grid:
    bonus: {practice: 0.35}
  bonus=subgoals scene=true:
    bonus: {practice: 0.7}
  # Where rules can be read, the planner goes first.
  bonus=subgoals kind!=pixels one_choice=true _target_=dsr.training.goal_transfer.GoalTransfer:
    _target_: dsr.methods.subgoals.planned_transfer.PlannedTransfer
    replay: {size: 100_000, warmup: 1}
    hindsight: {batch: 128, every: 64, target_rate: 0.05}
    planner:
      patience: 0.2
      hidden: [192, 192]
      lr: 6.0e-4
      loss: {name: hindsight, _target_: dsr.losses.HindsightLoss, gamma: 0.92, double: true}
