name: tqc
_target_: torchrl.objectives.TQCLoss
num_qvalue_nets: 2
top_quantiles_to_drop_per_net: 2
alpha_init: 0.02
