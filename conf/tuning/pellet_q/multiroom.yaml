# @package _global_
defaults:
  - /tuning/ee_pretrain/multiroom
  - _self_

# Episodes last about 100 steps. Random play must begin soon after the last pellet, or it finds no new room.
steps: 150_000
epsilon: {patience: 15}
q: {gamma: 0.95}
