# @package _global_
defaults:
  - /recipe/fast/parts/default_agent
  - _self_

when:
  # Steps are small in most vector envs, so a new state is several steps away.
  agent!=planner|reacher actions=continuous:
    bonus: {state: 0.007}
  env=four_rooms|maze|loop_maze:
    # A place belongs to one level.
    env: {layout_seed: 0, goal: false, random_start: true}
  agent!=planner|reacher kind=grid:
    bonus: {practice: 0.35}
  # One policy for many goals needs more room than one for a single task. Chosen on PointMaze_Medium.
  agent!=planner|reacher kind=vector scene=false:
    num_envs: 32
    bonus: {state: 0.007}
    model: {hidden: [256, 256], layer_norm: true}
    optimizer: {lr: 1.0e-3}
    loss: {normalize_advantage: true}
    rollout: {minibatches: 8}
