name: hindsight
_target_: dsr.losses.HindsightLoss
gamma: 0.92
double: true
