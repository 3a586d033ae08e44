# @package _global_
bonus: {cap: 0.3}
