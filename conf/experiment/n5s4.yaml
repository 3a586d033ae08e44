# @package _global_
# Transfer from n2s10 to N5S4.
defaults:
  - override /stage: goal_transfer

pretrained: runs/n2s10/seed-${seed}
steps: 100_000
log_every: 4096
env: {rooms: 5, room_size: 4}

hydra:
  sweeper:
    params:
      bonus: decision_states,count,none
      seed: 10,11,12
