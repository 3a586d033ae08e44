# @package _global_
defaults:
  - /recipe/fast/parts/agent
  - _self_

when:
  # The agent's advantages are not standardised, so it needs rewards of a known size.
  recipe=fast bonus=subgoals reward_scale=1: &sized
    reward_size: 2.5
  subgoals_agent=true bonus=none reward_scale=1: *sized
  # Other envs get no practice, which gained nothing on the point maze.
  recipe=fast bonus=subgoals kind=grid:
    bonus: {practice: 0.35}
  recipe=fast bonus=subgoals scene=true:
    bonus: {practice: 0.7}
