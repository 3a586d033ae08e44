name: inverse
_target_: dsr.losses.InverseLoss
length_coeff: 0.02
