# @package _global_
# Each bonus starts from its own kind of pre-training on N2S10, with the same seed.
pretrained: runs/${dsr.if_equal:${bonus.name},diayn,n2s10_diayn,${dsr.if_equal:${bonus.name},infobot,n2s10_infobot,n2s10}}/seed-${seed}

hydra:
  sweeper:
    params:
      bonus: decision_states,count,none,heuristic,random_encoder,rnd,diayn,infobot
      seed: 10,11,12,13,14
