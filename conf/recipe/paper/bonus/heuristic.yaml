# @package _global_
bonus: {scale: 0.1, novelty: count}
