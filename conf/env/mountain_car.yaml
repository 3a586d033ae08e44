name: mountain_car
id: MountainCar-v0
kwargs: {}
max_steps: null
subprocesses: false
position_key: null
cell_size: null
success: null
