# @package _global_
defaults:
  - /tuning/ee_pretrain/multiroom
  - _self_

# Episodes last about 100 steps. Random play must begin soon after the last pellet, or it finds no new room.
steps: 250_000
epsilon: {patience: 15}
q: {gamma: 0.95}
# An episode's pellets sum to 1 or 2, and the agent would tour them rather than end it at the goal.
reward_scale: 10
