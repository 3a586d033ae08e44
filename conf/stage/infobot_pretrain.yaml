# @package _global_
defaults:
  - /shared/actor_critic
  - _self_
  - /env: multiroom
  - /loss: default_${recipe}
  - /bonus: none
  - optional /tuning/infobot_pretrain: ${env}

stage: infobot_pretrain
steps: 500_000
bottleneck:
  beta: 1.0e-5
  start: 100_000
  ramp: 100_000
  after_empowerment: null
