name: infobot
_target_: dsr.subgoals.InfoBot
scale: 0.005
novelty: first_visit
normalize: true
reads: history
