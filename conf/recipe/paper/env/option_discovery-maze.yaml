# @package _global_
defaults:
  - option_discovery-multiroom
