# @package _global_
defaults:
  - /recipe/paper/parts/pellets
  - _self_

steps: 2_115_000
partitions: {gap: 20_000}
when:
  kind=pixels:
    model: {hidden: [], channels: [16, 16, 16]}
  task=atari:
    eval_episodes: 4
