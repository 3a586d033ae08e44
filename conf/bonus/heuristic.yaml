name: heuristic
_target_: dsr.subgoals.Landmarks
scale: 0.005
novelty: first_visit
landmark_weight: 1.05
