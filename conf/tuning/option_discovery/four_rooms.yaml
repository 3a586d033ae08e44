defaults:
  - maze
