name: ddpg
_target_: torchrl.objectives.DDPGLoss
