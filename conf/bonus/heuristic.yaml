defaults:
  - count
  - _self_

name: heuristic
_target_: dsr.subgoals.Landmarks
landmark_weight: 1.05
