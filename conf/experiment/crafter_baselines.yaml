# @package _global_
# The agent of skills_crafter with the game's reward, and with only RND's or ETD's.
defaults:
  - override /stage: goal_transfer
  - override /env: crafter

env: {observation: symbols}
subgoals_agent: true
steps: 998_000
eval_episodes: 30
when:
  bonus=rnd|etd:
    env: {kwargs: {reward: false}}
  # Each scale was the best of those tried for 300k steps on seed 0.
  bonus=rnd:
    bonus: {scale: 0.1}
  bonus=etd:
    bonus: {scale: 0.05}

hydra:
  sweeper:
    params:
      bonus: none,rnd,etd
      seed: 30,31,32
