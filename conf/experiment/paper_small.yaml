# @package _global_
# Table 1's first two columns, N3S4 and N5S4. In rooms this small, bonus=heuristic is bonus=count.
defaults:
  - override /stage: goal_transfer
  - override /recipe: paper

pretrained: runs/${dsr.if_equal:${bonus.name},infobot,paper_n2s6_infobot/,paper_n2s6/loss-${dsr.if_equal:${bonus.name},diayn,diayn,ds_vic}_}seed-${seed}
env: {room_size: 4}

hydra:
  sweeper:
    params:
      env.rooms: 3,5
      bonus: decision_states,count,random_encoder,diayn,infobot
      seed: 10,11,12
