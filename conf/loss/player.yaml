name: player
_target_: dsr.losses.PlayerLoss
