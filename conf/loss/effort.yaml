name: effort
_target_: dsr.losses.EffortLoss
