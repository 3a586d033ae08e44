# @package _global_
# A subgoal is a place, so the level must be the same in every episode.
env: {layout_seed: 0}
