# The loss of goal_transfer under recipe=paper.
defaults:
  - a2c
