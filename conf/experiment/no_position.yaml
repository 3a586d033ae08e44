# @package _global_
# Transfer to N5S4 with RND as the novelty, so that nothing reads the agent's position.
defaults:
  - override /stage: goal_transfer

pretrained: auto
pretraining:
  env: {rooms: 2, room_size: 10}
steps: 300_000
log_every: 4096
env: {rooms: 5, room_size: 4}
bonus: {novelty: rnd, scale: 0.001}

hydra:
  sweeper:
    params:
      bonus: decision_states,random_encoder,rnd
      seed: 10,11,12
