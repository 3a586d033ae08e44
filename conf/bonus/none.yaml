name: none
_target_: dsr.subgoals.Bonus
scale: 0
