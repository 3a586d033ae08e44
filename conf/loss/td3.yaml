name: td3
_target_: torchrl.objectives.TD3Loss
num_qvalue_nets: 2
policy_noise: 0.1
loss_function: l2
