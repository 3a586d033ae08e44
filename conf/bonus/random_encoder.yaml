name: random_encoder
_target_: dsr.subgoals.RandomEncoder
scale: 0.005
novelty: first_visit
normalize: true
estimate: prior
reads: history
encoder: null
