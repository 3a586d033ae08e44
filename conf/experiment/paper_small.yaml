# @package _global_
# Table 1's first two columns, N3S4 and N5S4. In rooms this small, bonus=heuristic is bonus=count.
defaults:
  - override /stage: goal_transfer
  - override /recipe: paper

pretrained: runs/paper_n2s6/loss-ds_vic_seed-${seed}
env: {room_size: 4}
when:
  bonus=diayn:
    pretrained: runs/paper_n2s6/loss-diayn_seed-${seed}
  bonus=infobot:
    pretrained: runs/paper_n2s6_infobot/seed-${seed}

hydra:
  sweeper:
    params:
      env.rooms: 3,5
      bonus: decision_states,count,random_encoder,diayn,infobot
      seed: 10,11,12
