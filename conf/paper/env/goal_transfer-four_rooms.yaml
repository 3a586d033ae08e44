defaults:
  - goal_transfer-multiroom
