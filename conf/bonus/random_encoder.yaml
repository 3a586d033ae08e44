defaults:
  - decision_states
  - _self_

name: random_encoder
_target_: dsr.subgoals.RandomEncoder
