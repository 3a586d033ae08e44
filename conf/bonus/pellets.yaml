name: pellets
_target_: dsr.subgoals.Pellets
scale: 1.0
cap: 0.1
