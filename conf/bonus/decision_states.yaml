defaults:
  - count
  - _self_

name: decision_states
_target_: dsr.subgoals.DecisionStates
normalize: true
estimate: prior
