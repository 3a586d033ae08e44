name: decision_states
_target_: dsr.subgoals.DecisionStates
scale: 0.005
novelty: first_visit
normalize: true
estimate: prior
reads: history
