name: etd
_target_: dsr.subgoals.ETD
scale: 0.001
gamma: 0.99
batch: 256
