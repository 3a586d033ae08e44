defaults:
  - decision_states
  - _self_

name: diayn
