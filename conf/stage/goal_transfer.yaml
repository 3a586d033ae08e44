# @package _global_
defaults:
  - /shared/actor_critic
  - _self_
  - /env: multiroom
  - /loss: default_${recipe}
  - /bonus: decision_states
  - optional /tuning/goal_transfer: ${env}

stage: goal_transfer
