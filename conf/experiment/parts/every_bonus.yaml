# @package _global_
# Each bonus starts from its own kind of pre-training on N2S10, with the same seed.
defaults:
  - override /stage: goal_transfer

pretrained: runs/n2s10/seed-${seed}
when:
  bonus=diayn|infobot:
    pretrained: runs/n2s10_${bonus.name}/seed-${seed}

hydra:
  sweeper:
    params:
      bonus: decision_states,count,none,heuristic,random_encoder,rnd,diayn,infobot
      seed: 10,11,12,13,14
