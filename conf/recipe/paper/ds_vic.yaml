# @package _global_
num_envs: 64
entropy: {boost: 1}
model: {grid_cnn: true, channels: [16, 32, 64], hidden: [64], memory: 64, latent: 128, bf16: false}
optimizer: {name: rmsprop, lr: 7.0e-4, eps: 1.0e-5}
