# @package _global_
bonus: {scale: 0.01, novelty: count, normalize: false}
