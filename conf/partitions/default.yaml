initial: 5
max: 100
gap: 1000
growth: 1.03
spacing: null
rate_decay: 0.99
death_window: null
