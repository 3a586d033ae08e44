name: subgoals
_target_: dsr.subgoals.Subgoals
scale: 1.5
event: 0.1
place: 0.05
state: 0.004
keep_learning: true
fade: [0.4, 0.7]
loss: null
ignore: []
practice: 0
