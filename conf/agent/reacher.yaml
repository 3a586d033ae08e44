# @package _global_
# For continuous actions: an actor and a critic that learn in hindsight to move objects and the body.
agent: reacher
num_envs: 8
loss: {name: ddpg}
model: {hidden: [128, 128, 128], layer_norm: true}
optimizer: {lr: 1.0e-3, max_grad_norm: 100}
replay: {size: 1_000_000, warmup: 1000}
hindsight: {batch: 256, every: 4, target_rate: 0.03}
reacher: {length: 8, gamma: 0.93, noise: 0.2}
log_every: 5120
when:
  # The env's own reward comes only at the goal, so plain hindsight replay must look further ahead.
  bonus=none:
    reacher: {gamma: 0.97}
  # A trained learner would forget much on a replay that holds only a few episodes.
  pretrained!=auto pretrained_loss=ddpg|td3|sac|tqc:
    optimizer: {lr: 3.0e-4}
    replay: {warmup: 5000}
