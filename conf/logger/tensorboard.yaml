defaults:
  - default
