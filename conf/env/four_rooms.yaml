defaults:
  - /shared/grid@_here_
  - _self_

name: four_rooms
grid_size: 11
