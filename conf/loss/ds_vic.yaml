name: ds_vic
_target_: dsr.losses.DSVICLoss
entropy_coeff: 0.02
critic_coeff: 0.5
gamma: 0.99
gae_lambda: 0.95
normalize_advantage: true
