# @package _global_
env: {view_size: 3}
options: {initial: 2}
