# @package _global_
# Table 1's first two columns, N3S4 and N5S4. In rooms this small, bonus=heuristic is bonus=count.
defaults:
  - override /stage: goal_transfer
  - override /recipe: paper

pretrained: auto
# Discovery on N2S6 lasts 50k episodes, where the paper's has 6M.
pretraining:
  steps: 1_500_000
  env: {rooms: 2, room_size: 6}
env: {room_size: 4}
when:
  bonus=infobot:
    pretraining: {steps: 500_000, env: {face_east: false}}

hydra:
  sweeper:
    params:
      env.rooms: 3,5
      bonus: decision_states,count,random_encoder,diayn,infobot
      seed: 10,11,12
