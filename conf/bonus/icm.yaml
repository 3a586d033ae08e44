name: icm
_target_: dsr.subgoals.ICM
scale: 0.001
lr: 1.0e-3
loss: null
