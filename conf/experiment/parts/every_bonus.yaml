# @package _global_
# Each bonus starts from its own kind of pre-training on N2S10, with the same seed.
defaults:
  - override /stage: goal_transfer

pretrained: auto
pretraining:
  env: {rooms: 2, room_size: 10}
when:
  bonus=infobot:
    # With no bonus of its own, some seeds never find the goal.
    pretraining: {bonus: count}

hydra:
  sweeper:
    params:
      bonus: decision_states,count,none,heuristic,random_encoder,rnd,icm,diayn,infobot
      seed: 10,11,12,13,14
