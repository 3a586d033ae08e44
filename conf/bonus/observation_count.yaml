name: observation_count
_target_: dsr.subgoals.Novelty
scale: 0.005
novelty: observation
