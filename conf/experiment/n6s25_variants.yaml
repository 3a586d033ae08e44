# @package _global_
# Two variants of the decision-state bonus on N6S25: the tighter estimate, and novelty with no position.
defaults:
  - override /stage: goal_transfer

pretrained: auto
pretraining:
  env: {rooms: 2, room_size: 10}
when:
  bonus.novelty=rnd:
    bonus: {scale: 0.001}

hydra:
  sweeper:
    params:
      bonus.estimate: prior,mixture
      bonus.novelty: first_visit,rnd
      seed: 10,11,12
