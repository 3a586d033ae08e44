defaults:
  - /shared/grid@_here_
  - _self_

name: maze
grid_size: 11
