name: mixed_q
_target_: dsr.losses.MixedQLoss
monte_carlo_share: 0.1
double: true
huber: 1
