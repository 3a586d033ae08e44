# @package _global_
when:
  env=multiroom|four_rooms|maze|loop_maze:
    # A subgoal is a place, so the level must be the same in every episode.
    env: {layout_seed: 0}
  kind=pixels:
    steps: 44_000
    model: {hidden: [], channels: [16, 16, 16]}
  task=atari:
    eval_episodes: 4
