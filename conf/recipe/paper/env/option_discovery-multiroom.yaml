# @package _global_
env: {view_size: 3}
