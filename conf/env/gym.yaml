name: gym
id: ???
kwargs: {}
max_steps: null
subprocesses: false
position_key: null
cell_size: null
success: null
