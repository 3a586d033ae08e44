defaults:
  - count
  - _self_

name: rnd
scale: 0.001
novelty: rnd
