name: sac
_target_: torchrl.objectives.SACLoss
num_qvalue_nets: 2
alpha_init: 0.02
loss_function: l2
