# @package _global_
defaults:
  - _self_
  - /env: multiroom
  - /loss: inverse

stage: subgoal_discovery
_target_: dsr.methods.subgoals.subgoal_discovery.SubgoalDiscovery
steps: 100_000
num_envs: 32
log_every: 5120
eval_episodes: 50
model: {hidden: []}
optimizer: {lr: 3.0e-3, max_grad_norm: 10}
replay: {size: 400_000, warmup: 4000}
features: {batch: 256, every: 50}
play: {length: 16, longest_hold: 30}
data: null
