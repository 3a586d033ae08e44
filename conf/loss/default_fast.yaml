# The loss of goal_transfer under recipe=fast.
defaults:
  - ppo
