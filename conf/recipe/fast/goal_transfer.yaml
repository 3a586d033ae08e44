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
