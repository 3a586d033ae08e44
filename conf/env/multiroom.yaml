defaults:
  - /shared/grid@_here_
  - _self_

name: multiroom
rooms: 6
room_size: 25
grid_size: 25
