name: rnd
_target_: dsr.subgoals.Novelty
scale: 0.001
novelty: rnd
loss: null
