# @package _global_
when:
  env=multiroom|four_rooms|maze|loop_maze:
    # A subgoal is a place, so the level must be the same in every episode.
    env: {layout_seed: 0}
  kind=grid|vector:
    # Each copy carries the one-step target one step further, and pairs lie up to 100 steps apart.
    metric: {target_every: 200}
  kind=pixels:
    steps: 44_000
    model: {hidden: [], channels: [16, 16, 16]}
  task=atari:
    eval_episodes: 4
  # docs/pellets.md has the reasons.
  lives=true:
    num_envs: 32
  lives=true view_moves=false:
    loss: player
  loss=player:
    steps: 64_000
    optimizer: {lr: 3.0e-3}
    metric: {every: 24, horizon: 2}
