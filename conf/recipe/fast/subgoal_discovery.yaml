# @package _global_
when:
  env=multiroom:
    env: {rooms: 3, room_size: 8}
  env=four_rooms|maze|loop_maze:
    # A place belongs to one level.
    env: {layout_seed: 0, goal: false, random_start: true}
  kind=grid:
    steps: 40_000
    features: {every: 25}
    # Long holds would be spent in spinning.
    play: {longest_hold: 4}
  kind=vector scene=true:
    # MiniHack takes 29 kB a step. This still holds the usual budget.
    replay: {size: 120_000}
  kind=pixels:
    steps: 50_000
    model: {channels: [16, 16, 16], saturate: true}
    optimizer: {lr: 1.0e-3}
    replay: {size: 60_000}
    features: {batch: 64, every: 25}
  task=atari:
    eval_episodes: 4
