name: diayn
_target_: dsr.subgoals.DIAYN
scale: 0.005
novelty: first_visit
normalize: true
estimate: prior
reads: history
