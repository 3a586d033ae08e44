name: etd
_target_: dsr.subgoals.ETD
scale: 0.005
gamma: 0.99
batch: 256
updates: 1
lr: 3.0e-4
loss: null
