defaults:
  - multiroom
