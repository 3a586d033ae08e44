defaults:
  - gym
  - _self_

name: mountain_car
id: MountainCar-v0
