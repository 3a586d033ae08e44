defaults:
  - option_discovery-multiroom
