name: subgoals
_target_: dsr.subgoals.Subgoals
scale: 0.5
event: 0.1
place: 0.05
state: 0.005
keep_learning: true
