# @package _global_
bonus: {scale: 0.001, novelty: count, normalize: false}
