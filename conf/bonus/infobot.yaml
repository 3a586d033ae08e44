defaults:
  - count
  - _self_

name: infobot
_target_: dsr.subgoals.InfoBot
normalize: true
