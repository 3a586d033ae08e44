# Later files win. `--cfg --sources` says which one set each value, and docs/config.md what each key means.
defaults:
  - _self_
  - logger: default
  - stage: option_discovery
  - recipe: fast
  - optional recipe@_global_: ${recipe}/${stage}
  - experiment: null

seed: 0
out: null
pretrained: null
batch_scale: 1
threads: null
compile: false
checkpoint_seconds: 300

model:
  hidden: [128, 64]
  channels: [16, 32, 32]
  grid_cnn: false
  focus: 0
  colour_gain: 1
  full_one_hot: false
  goal_scale: 0.1
  bf16: true
  recurrent: false
  action_trace: false
  towers: null
  option_first: false
  separate_policy: false
  memory: 64
  latent: 16
  dueling: true
  saturate: false
  layer_norm: false
  moments: false
  distance: effort

optimizer:
  name: adam
  eps: 1.0e-8
  max_grad_norm: 0.5

figures:
  axes: null
  names: null
  layout_seed: null

trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32-true
