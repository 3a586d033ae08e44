# @package _global_
defaults:
  - maze
  - _self_

options: {initial: 16}
