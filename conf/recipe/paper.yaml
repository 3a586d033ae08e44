# @package _global_
defaults:
  - /paper: ${stage}
  - optional /paper/env@_global_: ${stage}-${env}
  - _self_

recipe: paper
